// Run-time choice of a SIMD target, from Highway's headers alone.
//
// A file of vector code includes this header, then re-includes itself once per target through
// <hwy/foreach_target.h>, and reaches its functions with NXA_SIMD_CHOOSE.
#pragma once

#include <string_view>
#include <type_traits>
#include <vector>

// The portable fallback and the targets below are all that is compiled.
#if defined(__x86_64__)
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_EMU128 | HWY_SCALAR))
#else
#define HWY_COMPILE_ONLY_STATIC
#endif

namespace nxa {

enum class SimdTarget {
  baseline,  ///< What the whole program is compiled for; NEON on aarch64.
  avx2,
  avx512,
};

[[nodiscard]] std::string_view name_of(SimdTarget target);

/// The targets that this CPU can run, the best last.
[[nodiscard]] std::vector<SimdTarget> supported_simd_targets();

/// The target of the kernels that are looked up from now on; at first the best one.
[[nodiscard]] SimdTarget simd_target();

/// For tests. `target` must be supported.
void set_simd_target(SimdTarget target);

/// The version for simd_target(), or for the next target below it that was compiled.
template <class Function>
Function* choose_simd(Function* baseline, std::type_identity_t<Function*> avx2,
                      std::type_identity_t<Function*> avx512) {
  const SimdTarget target = simd_target();
  if (target >= SimdTarget::avx512 && avx512 != nullptr) return avx512;
  return target >= SimdTarget::avx2 && avx2 != nullptr ? avx2 : baseline;
}

}  // namespace nxa

/// A pointer to the right version of `function`, which is defined in nxa::HWY_NAMESPACE.
#define NXA_SIMD_CHOOSE(function)                                               \
  ::nxa::choose_simd(&HWY_STATIC_DISPATCH(function), HWY_CHOOSE_AVX2(function), \
                     HWY_CHOOSE_AVX3(function))
