// The floats of 16 bits or fewer, to and from float32. Free of branches, so that loops vectorise.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>

namespace nxa {

/// What a format has beside finite numbers.
enum class Specials { none, nan, nan_and_infinity };

template <int exponent_bits, int fraction_bits, Specials specials>
class SmallFloat {
 public:
  using Code = std::conditional_t<(exponent_bits + fraction_bits > 7), std::uint16_t, std::uint8_t>;

  [[nodiscard]] static float decode(Code code) {
    if constexpr (bias == wide_bias) return std::bit_cast<float>(std::uint32_t{code} << dropped);
    const std::int32_t magnitude = code & all_ones;
    const float subnormal = static_cast<float>(magnitude) * power_of_two(least_exponent);
    std::int32_t bits = (magnitude << dropped) + rebias;
    bits = magnitude < (1 << fraction_bits) ? std::bit_cast<std::int32_t>(subnormal) : bits;
    if constexpr (specials != Specials::none) bits |= magnitude > largest ? wide_infinity : 0;
    if constexpr (specials != Specials::none) bits |= magnitude > greatest ? wide_quiet : 0;
    return std::bit_cast<float>(bits | (std::uint32_t{code} >> sign_bit << 31));
  }

  /// The nearest code, ties to even. Sets bits of `lost` if the value lost range.
  /// With `saturate`, only an infinity gives infinity.
  template <bool saturate>
  [[nodiscard]] static Code encode(float value, std::uint32_t& lost) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    const auto magnitude = static_cast<std::int32_t>(bits & 0x7fffffff);
    const bool nan = magnitude > wide_infinity;
    const std::int32_t rounded = round(magnitude);
    std::int32_t code = std::min(rounded, saturate ? largest : greatest);
    const std::uint32_t excess = rounded > largest ? ~0U : 0;
    if constexpr (specials == Specials::nan_and_infinity) {
      if constexpr (saturate) code = magnitude == wide_infinity ? greatest : code;
      code = nan ? (magnitude >> dropped & all_ones) | (wide_quiet >> dropped) : code;
      lost |= magnitude < wide_infinity ? excess : 0;
    } else if constexpr (specials == Specials::nan) {
      code = nan ? all_ones : code;
      lost |= nan ? 0 : excess;
    } else {
      lost |= excess;
    }
    code |= static_cast<std::int32_t>(bits >> 31 << sign_bit);
    return static_cast<Code>(specials == Specials::none && nan ? 0 : code);
  }

 private:
  // The "wide" constants are float32's.
  static constexpr int wide_fraction_bits = 23;
  static constexpr int wide_bias = 127;
  static constexpr std::int32_t wide_infinity = 0x7f800000;
  static constexpr std::int32_t wide_quiet = 0x00400000;

  static constexpr int sign_bit = exponent_bits + fraction_bits;
  static constexpr int dropped = wide_fraction_bits - fraction_bits;
  static constexpr int bias = (1 << (exponent_bits - 1)) - 1;
  static constexpr int least_exponent = 1 - bias - fraction_bits;
  static constexpr std::int32_t rebias = (wide_bias - bias) << wide_fraction_bits;

  // Codes without their sign: the last of all, the last that is not NaN, and the last finite one.
  static constexpr std::int32_t all_ones = (1 << sign_bit) - 1;
  static constexpr std::int32_t greatest = specials == Specials::none ? all_ones
                                           : specials == Specials::nan
                                               ? all_ones - 1
                                               : all_ones >> fraction_bits << fraction_bits;
  static constexpr std::int32_t largest = greatest - (specials == Specials::nan_and_infinity);

  static constexpr float power_of_two(int exponent) {
    return std::bit_cast<float>((exponent + wide_bias) << wide_fraction_bits);
  }

  /// The code nearest to the float32 with these bits, as if exponents had no upper limit.
  static std::int32_t round(std::uint32_t magnitude) {
    const std::uint32_t half = (1U << (dropped - 1)) - 1 + (magnitude >> dropped & 1);
    const auto normal = static_cast<std::int32_t>((magnitude - rebias + half) >> dropped);
    if constexpr (bias == wide_bias) return normal;
    // Beside this number, float32's last bit is worth the least subnormal, so an addition rounds.
    constexpr float anchor = power_of_two(least_exponent + wide_fraction_bits);
    const auto value = std::bit_cast<float>(magnitude);
    const std::int32_t subnormal =
        std::bit_cast<std::int32_t>(value + anchor) - std::bit_cast<std::int32_t>(anchor);
    return value < power_of_two(1 - bias) ? subnormal : normal;
  }
};

using Float16 = SmallFloat<5, 10, Specials::nan_and_infinity>;
using Bfloat16 = SmallFloat<8, 7, Specials::nan_and_infinity>;
using Float8E4m3 = SmallFloat<4, 3, Specials::nan>;
using Float8E5m2 = SmallFloat<5, 2, Specials::nan_and_infinity>;
using Float4E2m1 = SmallFloat<2, 1, Specials::none>;

}  // namespace nxa
