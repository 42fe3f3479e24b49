// What can be checked without a device: nxa's declarations against CUDA's headers, where
// those are installed, and kernels against NVRTC.
#include <cstdlib>
#include <filesystem>
#include <string_view>
#include <type_traits>

#include "device/cases.hpp"
#include "device/copy_kernel.hpp"
#include "device/cuda/compiler.hpp"
#include "device/cuda/kernel_cache.hpp"
#include "device/dialect.hpp"
#include "device/pretend.hpp"
#include "support/catch.hpp"

#define NXA_TEXT(name) #name
#define NXA_SAME_CONSTANT(name, official, value) static_assert((official) == (value));

// The header must not send the symbol to a newer version either.
#define NXA_SAME_FUNCTION(name, ...)                                                \
  static_assert(std::is_same_v<WithoutEnums<decltype(::name)>::Type, __VA_ARGS__>); \
  static_assert(std::string_view(NXA_TEXT(name)) == #name);

namespace {

template <class T>
struct WithoutEnums {
  // NOLINTNEXTLINE(bugprone-sizeof-expression)
  using Type = std::conditional_t<std::is_enum_v<T> && sizeof(T) == sizeof(int), int, T>;
};

template <class Result, class... Args>
struct WithoutEnums<Result(Args...)> {
  using Type = typename WithoutEnums<Result>::Type(typename WithoutEnums<Args>::Type...);
};

}  // namespace

TEST_CASE("compiled kernels are kept on disk, and a damaged one is not used", "[cuda]") {
  namespace fs = std::filesystem;
  std::string folder = fs::temp_directory_path() / "nxa-cache-XXXXXX";
  REQUIRE(mkdtemp(folder.data()) != nullptr);
  const nxa::device::cuda::KernelCache cache(folder + "/new/kernels");
  CHECK(cache.find("source").empty());
  cache.keep("source", "image");
  CHECK(cache.find("source") == "image");
  CHECK(cache.find("other source").empty());
  const fs::path file = *fs::directory_iterator(folder + "/new/kernels");
  fs::resize_file(file, fs::file_size(file) - 1);
  CHECK(cache.find("source").empty());
  CHECK_NOTHROW(nxa::device::cuda::KernelCache(file / "not a folder").keep("source", "image"));
  fs::remove_all(folder);
}

#ifdef NXA_CUDA_DRIVER
#include <cuda.h>
#include <nvrtc.h>
#if __has_include(<cublas_v2.h>)
#include <cublas_v2.h>
#endif
namespace nxa::device::cuda {
NXA_CUDA_CONSTANTS(NXA_SAME_CONSTANT)
NXA_CUDA_FUNCTIONS(NXA_SAME_FUNCTION)
NXA_NVRTC_FUNCTIONS(NXA_SAME_FUNCTION)
#if __has_include(<cublas_v2.h>)
NXA_CUBLAS_CONSTANTS(NXA_SAME_CONSTANT)
NXA_CUBLAS_FUNCTIONS(NXA_SAME_FUNCTION)
#endif

TEST_CASE("the driver, or the toolkit's stub of it, has every symbol", "[cuda]") {
  CHECK_NOTHROW(DriverApi{SharedLibrary(NXA_CUDA_DRIVER)});
}

TEST_CASE("NVRTC compiles the kernels", "[cuda]") {
  const Compiler compiler(CUDA_VERSION / 1000, 80);
  const auto is_machine_code = [&](const std::string& source) {
    const auto [image, log] = compiler.compile(source, 80);
    UNSCOPED_INFO(log);
    return image.starts_with("\177ELF");
  };
  for (const int word : {1, 2, 4, 8, 16}) CHECK(is_machine_code(copy_kernel_source(word)));
  CHECK(is_machine_code(test::dialect_source));

  const std::string for_newer_card = compiler.compile(test::dialect_source, 990).image;
  CHECK(for_newer_card.find(".entry tour") != std::string::npos);
  CHECK(for_newer_card.find("fma") == std::string::npos);

  const auto [image, log] = compiler.compile("KERNEL void bad() { nonsense = 1; }", 80);
  CHECK(image.empty());
  CHECK(log.find("nonsense") != std::string::npos);
  CHECK_ERROR(compiler.compile("", 20), "too new");
  CHECK_ERROR(Compiler(10, 80), "need NVRTC");
  CHECK_ERROR(Compiler(CUDA_VERSION / 1000, 20), "too new");
}

TEST_CASE("NVRTC compiles every kind of generated kernel", "[cuda]") {
  const Compiler compiler(CUDA_VERSION / 1000, 80);
  test::PretendDriver driver(test::PretendDriver::capable());
  std::size_t compiled = 0;
  driver.on_source = [&](const std::string& source) {
    const auto [image, log] = compiler.compile(source, 90);
    INFO(log);
    CHECK(image.starts_with("\177ELF"));
    ++compiled;
  };
  for (const test::KernelCase& one : test::kernel_cases) {
    INFO(one.pipeline);
    (void)evaluate(one.on(Device(driver)), {.threads = 1});
  }
  CHECK(compiled > std::size(test::kernel_cases));
}

}  // namespace nxa::device::cuda
#endif
