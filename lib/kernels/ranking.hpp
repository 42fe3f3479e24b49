// The order of values, as the order of signed integers.
#pragma once

#include <cstdint>
#include <limits>

#include "array/dtype.hpp"

namespace nxa {

/// Maps the bits of integers or floats to signed keys in the same order, or the opposite one. So
/// one loop serves for both directions and every dtype of a width.
template <class Key>
struct Ranking {
  Key magnitude_bits = 0;      ///< All but the sign for floats; none for integers.
  Key greatest_magnitude = 0;  ///< Those above it are NaN.
  Key nan_key = 0;
  Key flip = 0;      ///< The bits to invert: the sign of unsigned integers, and all to reverse.
  Key zero_gap = 0;  ///< 1 closes the gap between -0 and +0.

  [[nodiscard]] Key key(Key bits) const {
    const Key ordered = bits < 0 ? static_cast<Key>((bits ^ magnitude_bits) + zero_gap) : bits;
    const auto magnitude = static_cast<Key>(bits & magnitude_bits);
    return magnitude > greatest_magnitude ? nan_key : static_cast<Key>(ordered ^ flip);
  }

  /// The inverse, if the zeros differ. For floats, the lowest and the highest key give NaNs.
  [[nodiscard]] Key bits(Key key) const {
    const auto ordered = static_cast<Key>(key ^ flip);
    return ordered < 0 ? static_cast<Key>(ordered ^ magnitude_bits) : ordered;
  }
};

/// The bits of infinity, or of the largest value where there is none.
[[nodiscard]] inline std::int64_t greatest_magnitude(Dtype dtype) {
  switch (dtype) {
    case Dtype::float64: return 0x7ff0000000000000;
    case Dtype::float32: return 0x7f800000;
    case Dtype::float16: return 0x7c00;
    case Dtype::bfloat16: return 0x7f80;
    case Dtype::float8_e5m2: return 0x7c;
    case Dtype::float8_e4m3fn: return 0x7e;
    default: return 0;
  }
}

struct RankingRules {
  bool reversed = false;
  bool nan_is_lowest = false;  ///< Else it has the highest key.
  bool zeros_tie = false;
};

/// For a real `dtype` that is as wide as a Key.
template <class Key>
[[nodiscard]] Ranking<Key> ranking_of(Dtype dtype, const RankingRules& rules) {
  constexpr Key lowest = std::numeric_limits<Key>::min();
  constexpr Key highest = std::numeric_limits<Key>::max();
  const bool is_float = kind_of(dtype) == Kind::floating;
  return {.magnitude_bits = is_float ? highest : Key{0},
          .greatest_magnitude = static_cast<Key>(greatest_magnitude(dtype)),
          .nan_key = rules.nan_is_lowest ? lowest : highest,
          .flip = static_cast<Key>((is_signed(dtype) ? 0 : lowest) ^ (rules.reversed ? -1 : 0)),
          .zero_gap = is_float && rules.zeros_tie};
}

}  // namespace nxa
