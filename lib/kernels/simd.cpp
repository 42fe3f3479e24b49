#include "kernels/simd.hpp"

#include <atomic>

namespace nxa {
namespace {

std::atomic<SimdTarget>& chosen_target() {
  static std::atomic<SimdTarget> target = supported_simd_targets().back();
  return target;
}

}  // namespace

std::string_view name_of(SimdTarget target) {
  switch (target) {
    case SimdTarget::avx2: return "AVX2";
    case SimdTarget::avx512: return "AVX-512";
    default: return "baseline";
  }
}

std::vector<SimdTarget> supported_simd_targets() {
  std::vector<SimdTarget> targets{SimdTarget::baseline};
#if defined(__x86_64__)
  // Every CPU with these has the rest of what Highway compiles for, such as F16C.
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi2")) {
    targets.push_back(SimdTarget::avx2);
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq")) {
      targets.push_back(SimdTarget::avx512);
    }
  }
#endif
  return targets;
}

SimdTarget simd_target() { return chosen_target().load(std::memory_order_relaxed); }

void set_simd_target(SimdTarget target) { chosen_target() = target; }

}  // namespace nxa
