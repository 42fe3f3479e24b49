#include "device/cuda/compiler.hpp"

#include <fmt/ranges.h>

#include <array>
#include <memory>
#include <string_view>
#include <vector>

#include "base/fail.hpp"

namespace nxa::device::cuda {
namespace {

constexpr std::string_view prelude = R"(
typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32;
typedef unsigned long long u64;
typedef ulonglong2 Bytes16;
#define KERNEL extern "C" __global__
#define FUNCTION static __device__ inline
#define GLOBAL
#define SHARED __shared__
#define ALIGNED(bytes) __align__(bytes)
#define POINTER(name) u8* name##_base, i64 name##_offset
#define AT(type, name) ((type*)(name##_base + name##_offset))
#define BARRIER() __syncthreads()
#define GROUP ((i64)blockIdx.x)
#define THREAD ((i64)threadIdx.x)
FUNCTION float as_float(u32 bits) { return __uint_as_float(bits); }
FUNCTION u32 as_uint(float value) { return __float_as_uint(value); }
FUNCTION double as_double(u64 bits) { return __longlong_as_double((i64)bits); }
FUNCTION u64 as_ulong(double value) { return (u64)__double_as_longlong(value); }
FUNCTION int clz(u64 bits) { return __clzll((i64)bits); }
#line 1
)";

constexpr std::array exact_floats{"--fmad=false", "--ftz=false", "--prec-div=true",
                                  "--prec-sqrt=true"};

/// The newest architecture up to this one that NVRTC compiles for; 0 if there is none.
int nearest_in(const NvrtcApi& api, int architecture) {
  int count = 0;
  if (api.nvrtcGetNumSupportedArchs(&count) != 0) return 0;
  std::vector<int> known(count);
  if (api.nvrtcGetSupportedArchs(known.data()) != 0) return 0;
  int nearest = 0;
  for (const int candidate : known) {
    if (candidate <= architecture && candidate > nearest) nearest = candidate;
  }
  return nearest;
}

NvrtcApi load_nvrtc(int newest_version, int architecture) {
  constexpr int oldest_version = 11;
  std::string why;
  for (int version = newest_version; version >= oldest_version; --version) {
    try {
      // Every release from 11.2 to 11.8 has the first one's name.
      NvrtcApi api{
          SharedLibrary(fmt::format("libnvrtc.so.{}{}", version, version == 11 ? ".2" : ""))};
      if (nearest_in(api, architecture) != 0) return api;
      why = fmt::format("release {} is too new for this GPU", version);
    } catch (const Error& error) {
      if (why.empty()) why = error.what();
    }
  }
  fail("CUDA kernels need NVRTC, of a release from 11.2 to the driver's {}: {}", newest_version,
       why);
}

}  // namespace

Compiler::Compiler(int newest_version, int architecture)
    : api_(load_nvrtc(newest_version, architecture)) {}

void Compiler::check(Status status) const {
  if (status != 0) fail("NVRTC failed: {}", api_.nvrtcGetErrorString(status));
}

int Compiler::nearest_known(int architecture) const {
  const int nearest = nearest_in(api_, architecture);
  if (nearest == 0) {
    fail("this NVRTC is too new for a GPU of compute capability {}.{}", architecture / 10,
         architecture % 10);
  }
  return nearest;
}

std::string Compiler::recipe() const {
  int major = 0;
  int minor = 0;
  check(api_.nvrtcVersion(&major, &minor));
  return fmt::format("NVRTC {}.{} {}{}", major, minor, fmt::join(exact_floats, " "), prelude);
}

Compiler::Output Compiler::compile(const std::string& source, int architecture) const {
  const int target = nearest_known(architecture);
  const bool native = target == architecture;
  const std::string target_option =
      fmt::format("--gpu-architecture={}_{}", native ? "sm" : "compute", target);
  std::vector options(exact_floats.begin(), exact_floats.end());
  options.push_back(target_option.c_str());

  ProgramId program = nullptr;
  const std::string whole = std::string(prelude) + source;
  check(api_.nvrtcCreateProgram(&program, whole.c_str(), "kernel.cu", 0, nullptr, nullptr));
  const std::unique_ptr<ProgramId, Status (*)(ProgramId*)> owner(&program,
                                                                 api_.nvrtcDestroyProgram);
  const auto fetch = [&](auto size_of, auto copy) {
    Size size = 0;
    check(size_of(program, &size));
    std::string bytes(size, '\0');
    check(copy(program, bytes.data()));
    return bytes;
  };
  const Status status = api_.nvrtcCompileProgram(program, std::ssize(options), options.data());
  Output output{.log = fetch(api_.nvrtcGetProgramLogSize, api_.nvrtcGetProgramLog)};
  std::erase(output.log, '\0');
  if (status != 0) {
    if (output.log.empty()) check(status);
  } else if (native) {
    output.image = fetch(api_.nvrtcGetCUBINSize, api_.nvrtcGetCUBIN);
  } else {
    output.image = fetch(api_.nvrtcGetPTXSize, api_.nvrtcGetPTX);
  }
  return output;
}

}  // namespace nxa::device::cuda
