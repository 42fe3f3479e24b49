// What the files behind find_map_kernel share.
#pragma once

#include "kernels/elementwise.hpp"

namespace nxa {

// Each gives the kernels of its family, and null for any other operation or dtype.

/// Arithmetic, comparisons and logic on real numbers, and `where`.
[[nodiscard]] MapKernel find_arithmetic_kernel(MapOp op, Dtype dtype);
/// `exp` to `sigmoid`, `pow`, and `atan2` to `copysign`, on float32 and float64.
[[nodiscard]] MapKernel find_transcendental_kernel(MapOp op, Dtype dtype);
[[nodiscard]] MapKernel find_complex_kernel(MapOp op, Dtype dtype);

}  // namespace nxa
