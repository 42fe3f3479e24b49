#pragma once

#include "kernels/simd.hpp"
#include "support/catch.hpp"

namespace nxa::test {

/// Runs `check` under each SIMD target that this CPU has, the best last.
template <class Check>
void for_each_simd_target(Check check) {
  for (const SimdTarget target : supported_simd_targets()) {
    INFO("SIMD target: " << name_of(target));
    set_simd_target(target);
    check();
  }
}

}  // namespace nxa::test
