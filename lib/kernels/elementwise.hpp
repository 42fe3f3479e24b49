#pragma once

#include <cstddef>
#include <cstdint>

#include "nxa/dtype.hpp"

namespace nxa {

/// The elementwise kernels. All operands of one have the same *compute dtype*: float32, float64,
/// complex64, complex128 or an integer of 8 to 64 bits. The result has it too, unless noted.
/// The 16-bit and narrower floats, 4-bit integers and booleans are cast to one of those first.
enum class MapOp {
  // One operand.
  neg,
  abs,  ///< Of complex: the dtype of its parts.
  sign,
  recip,  ///< From here to `atan`: floats and complex.
  sqrt,
  exp,
  exp2,
  log,
  log2,
  log10,
  sin,
  cos,
  tan,
  tanh,
  sinh,
  cosh,
  asin,
  acos,
  atan,
  log1p,  ///< From here to `round`: floats.
  expm1,
  erf,
  sigmoid,
  floor,
  ceil,
  trunc,
  round,
  isnan,  ///< From here to `isfinite`: floats and complex, to bool.
  isinf,
  isfinite,
  conj,         ///< Complex.
  angle,        ///< Complex, to the dtype of its parts.
  bitnot,       ///< Integers.
  logical_not,  ///< From here to `logical_xor`: bool, where any byte but 0 is true, to 0 or 1.

  // Two operands.
  logical_and,
  logical_or,
  logical_xor,
  add,
  sub,
  mul,
  div,  ///< Floats and complex.
  pow,
  floordiv,  ///< From here to `minimum`: floats and integers.
  mod,
  idiv,
  fmod,
  maximum,
  minimum,
  atan2,  ///< From here to `copysign`: floats.
  hypot,
  copysign,
  equal,  ///< To bool.
  not_equal,
  less,  ///< Floats and integers, to bool. Swap the operands for "greater".
  less_equal,
  bit_and,  ///< From here to `shift_right`: integers.
  bit_or,
  bit_xor,
  shift_left,
  shift_right,
  threefry,  ///< Of a counter under a key: uint64, which holds two words, the low one first.

  // Three operands.
  where,  ///< A bool, then two of any one of the 21 dtypes, whose bits are kept.

  // Four operands.
  /// Floats: `a * b + c` with two roundings, but NaN where `a == d`. Only `a` may vary.
  decode,
};

/// Computes `count` contiguous elements. The result overlaps no operand, and nothing past `count`
/// elements is touched. Throws Error only for a negative integer power.
using MapKernel = void (*)(const std::byte* const* operands, std::byte* result, std::int64_t count);

/// The kernel for operands of `dtype` (for `where`, the last two), or null if there is none.
[[nodiscard]] MapKernel find_map_kernel(MapOp op, Dtype dtype);

[[nodiscard]] Dtype map_result_dtype(MapOp op, Dtype dtype);

}  // namespace nxa
