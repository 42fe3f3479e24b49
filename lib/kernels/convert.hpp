// One number from one C++ type to another. Free of branches, so that loops vectorise.
//
// A function that takes `lost` sets some of its bits if the value lost range.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "kernels/unaligned.hpp"

namespace nxa {

/// All ones or all zeros, as a vector comparison gives.
template <class T>
[[nodiscard]] WordOf<T> mask_if(bool condition) {
  return condition ? std::numeric_limits<WordOf<T>>::max() : 0;
}

template <std::integral T>
[[nodiscard]] T clamp_integer(T value, T low, T high, WordOf<T>& lost) {
  const T clamped = std::min(std::max(value, low), high);
  lost |= clamped ^ value;
  return clamped;
}

template <std::integral To, std::integral From>
[[nodiscard]] To convert(From value, WordOf<From>& lost) {
  using Source = std::numeric_limits<From>;
  using Target = std::numeric_limits<To>;
  constexpr From low = std::in_range<From>(Target::min()) ? From(Target::min()) : Source::min();
  constexpr From high = std::in_range<From>(Target::max()) ? From(Target::max()) : Source::max();
  return static_cast<To>(clamp_integer(value, low, high, lost));
}

/// The integer part, which must fit in To.
template <std::integral To, std::floating_point From>
[[nodiscard]] To truncate(From value) {
  if constexpr (sizeof(To) < 8) {
    return static_cast<To>(value);
  } else {
    // AVX2 cannot convert to these. Added to `anchor`, each half shows in the fraction's low bits.
    constexpr double anchor = 0x1.8p52;
    const double whole = std::trunc(double{value});
    const double high = std::floor(whole * 0x1p-32);
    const double low = whole - high * 0x1p32;
    return static_cast<To>(std::bit_cast<std::uint64_t>(high + anchor) << 32 |
                           (std::bit_cast<std::uint64_t>(low + anchor) & 0xffffffff));
  }
}

/// Truncates and saturates; NaN gives 0.
template <std::integral To, std::floating_point From>
[[nodiscard]] To convert(From value, WordOf<From>& lost) {
  using Target = std::numeric_limits<To>;
  constexpr auto next_to_zero = [](From x) {
    return std::bit_cast<From>(std::bit_cast<WordOf<From>>(x) - 1);
  };
  // The extreme values whose integer part fits.
  constexpr From low = std::min(From(Target::min()), next_to_zero(From(Target::min()) - 1));
  constexpr From high = next_to_zero(From((Target::max() >> 1) + 1) * 2);
  From clamped = value > low ? value : low;
  clamped = clamped < high ? clamped : high;
  lost |= mask_if<From>(clamped != value);
  if constexpr (Target::is_signed) clamped = std::isnan(value) ? 0 : clamped;
  const To result = truncate<To>(clamped);
  if constexpr (static_cast<To>(high) == Target::max()) return result;
  return result | (value > high ? Target::max() : 0);
}

template <std::floating_point To, std::integral From>
[[nodiscard]] To convert(From value, WordOf<From>& /*lost*/) {
  if constexpr (sizeof(From) < 8) {
    return static_cast<To>(value);
  } else {
    // AVX2 cannot convert these. Each half goes exactly into a fraction, and their sum rounds.
    static_assert(std::is_same_v<To, double>);
    constexpr std::uint64_t offset = std::is_signed_v<From> ? std::uint64_t{1} << 63 : 0;
    const std::uint64_t bits = static_cast<std::uint64_t>(value) ^ offset;
    const auto high = std::bit_cast<double>(std::bit_cast<std::uint64_t>(0x1p84) | bits >> 32);
    const auto low =
        std::bit_cast<double>(std::bit_cast<std::uint64_t>(0x1p52) | (bits & 0xffffffff));
    return (high - (0x1p84 + 0x1p52 + offset)) + low;
  }
}

template <std::floating_point To, std::floating_point From>
[[nodiscard]] To convert(From value, WordOf<From>& lost) {
  if constexpr (sizeof(To) < sizeof(From)) {
    constexpr double least_overflow = 0x1.ffffffp127;
    const double magnitude = std::abs(value);
    lost |= mask_if<From>(magnitude >= least_overflow) &
            mask_if<From>(magnitude <= std::numeric_limits<double>::max());
  }
  return static_cast<To>(value);
}

/// The nearest float, which is infinite only if `value` is.
[[nodiscard]] inline float saturate_to_float(double value) {
  constexpr double largest = std::numeric_limits<float>::max();
  const double magnitude = std::abs(value);
  const double limit = magnitude > std::numeric_limits<double>::max() ? magnitude : largest;
  return static_cast<float>(magnitude > limit ? std::copysign(limit, value) : value);
}

/// Clears the low `count` bits, and sets the next one if any of them was set. To round that again,
/// by two bits or more, gives the same as to round the original.
template <int count>
[[nodiscard]] std::uint64_t round_to_odd(std::uint64_t bits) {
  constexpr std::uint64_t low = (std::uint64_t{1} << count) - 1;
  return (bits | ((bits & low) + low)) & ~low;
}

/// A double that every narrower float rounds as it would round `value`.
template <std::integral From>
[[nodiscard]] double odd_double(From value) {
  const auto bits = static_cast<std::uint64_t>(value);
  const std::uint64_t distance = std::is_signed_v<From> ? bits + (std::uint64_t{1} << 52) : bits;
  std::uint64_t lost = 0;
  return convert<double>(From(distance >> 53 == 0 ? bits : round_to_odd<11>(bits)), lost);
}

/// A float that every small float rounds as it would round `value`. Its 16 significant bits are
/// enough for float16, and few enough to stay exact among bfloat16's subnormals.
[[nodiscard]] inline float odd_float(double value) {
  constexpr int dropped = std::numeric_limits<double>::digits - 16;
  return saturate_to_float(
      std::bit_cast<double>(round_to_odd<dropped>(std::bit_cast<std::uint64_t>(value))));
}

}  // namespace nxa
