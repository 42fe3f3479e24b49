// The vector loops from which CastKernel composes every cast.
//
// The *native* dtypes are those that C++ has: float64, float32 and the integers of 8 to 64 bits.
// The *small floats* are the five of 16 bits or fewer.
#pragma once

#include <cstddef>
#include <cstdint>

#include "nxa/dtype.hpp"

namespace nxa {

/// Converts `count` contiguous elements, and returns whether one lost range.
using CastLoop = bool (*)(const std::byte* from, std::byte* to, std::int64_t count);

enum class CastStep {
  convert,     ///< Between native dtypes, or from bool to one; not from 64-bit integers to float32.
  decode,      ///< From a small float to float32, or from int4 to int8.
  encode,      ///< From float32 to a small float, or from int8 to int4 or uint4.
  wrap,        ///< From a native integer to a narrower one, keeping the low bits.
  round_odd,   ///< From 64-bit integers to float64, or on to float32, for a later step to round.
  nonzero,     ///< From any dtype to bool.
  real_part,   ///< From a complex dtype to that of its parts.
  to_complex,  ///< The other way.
};

/// The loop for the current SIMD target. With `saturate`, no finite value becomes infinite.
[[nodiscard]] CastLoop cast_loop(CastStep step, Dtype from, Dtype to, bool saturate = false);

}  // namespace nxa
