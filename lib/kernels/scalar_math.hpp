// The language's arithmetic on single numbers, in forms that a compiler can vectorise.
#pragma once

#include <bit>
#include <cmath>
#include <complex>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace nxa::scalar {

template <std::floating_point T>
using BitsOf = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;

/// `value` in an unsigned type that promotion leaves alone, so that arithmetic on it wraps.
template <std::integral T>
auto wrapping(T value) {
  return std::common_type_t<std::make_unsigned_t<T>, unsigned>(value);
}

template <class T>
T sign(T a) {
  if constexpr (std::floating_point<T>) {
    if (std::isnan(a)) return a;
  }
  return a > 0 ? T(1) : (a == 0 ? T(0) : T(-1));
}

/// NaN wins, and -0 is below +0.
template <std::floating_point T>
T maximum(T a, T b) {
  const T tie = std::bit_cast<T>(std::bit_cast<BitsOf<T>>(a) & std::bit_cast<BitsOf<T>>(b));
  const T larger = a > b ? a : b;
  const T number = a == b ? tie : larger;
  return std::isnan(a) ? a : number;
}

template <std::floating_point T>
T minimum(T a, T b) {
  return -maximum(-a, -b);
}

template <std::integral T>
bool shifts_all_out(T count) {
  return std::make_unsigned_t<T>(count) >= 8 * sizeof(T);
}

template <std::integral T>
T shift_left(T a, T count) {
  return shifts_all_out(count) ? T(0) : T(wrapping(a) << count);
}

template <std::integral T>
T shift_right(T a, T count) {
  if constexpr (std::is_signed_v<T>) {
    return T(a >> (shifts_all_out(count) ? T(8 * sizeof(T) - 1) : count));
  } else {
    return shifts_all_out(count) ? T(0) : T(a >> count);
  }
}

/// For an exponent of at least 0.
template <std::integral T>
T power(T base, T exponent) {
  auto result = wrapping(T(1));
  for (auto square = wrapping(base); exponent > 0; exponent >>= 1, square *= square) {
    if (exponent & 1) result *= square;
  }
  return T(result);
}

template <class T>
struct Division {
  T quotient;
  T remainder;
};

/// Division by 0 gives zeros, and the lowest value divided by -1 wraps.
template <std::integral T>
Division<T> divide_toward_zero(T a, T b) {
  bool traps = b == 0;
  if constexpr (std::is_signed_v<T>) traps |= (b == -1) & (a == std::numeric_limits<T>::min());
  const T divisor = traps ? T(1) : b;
  // Vectors divide only floats. With these widths, no quotient rounds up to the next integer.
  using Exact =
      std::conditional_t<sizeof(T) <= 2, float, std::conditional_t<sizeof(T) == 4, double, T>>;
  const T quotient = T(Exact(a) / Exact(divisor));
  return {b == 0 ? T(0) : quotient, T(a - quotient * divisor)};
}

template <std::integral T>
Division<T> divide_down(T a, T b) {
  const auto [quotient, remainder] = divide_toward_zero(a, b);
  if constexpr (std::is_signed_v<T>) {
    const bool rounded_up = (remainder != 0) & ((remainder ^ b) < 0);
    return {T(quotient - T(rounded_up)), T(remainder + (rounded_up ? b : T(0)))};
  } else {
    return {quotient, remainder};
  }
}

/// NumPy's `divmod`, given `remainder`, which is `fmod(a, b)`.
template <std::floating_point T>
Division<T> divide_down(T a, T b, T remainder) {
  const bool rounded_up = (remainder != 0) & ((b < 0) != (remainder < 0));
  const T inexact = (a - remainder) / b - (rounded_up ? T(1) : T(0));
  const T below = std::floor(inexact);
  const T nearest = below + (inexact - below > T(0.5) ? T(1) : T(0));
  const T ratio = a / b;
  const T quotient = inexact == 0 ? std::copysign(T(0), ratio) : nearest;
  return {b == 0 ? ratio : quotient, std::copysign(remainder + (rounded_up ? b : T(0)), b)};
}

/// Whether quick_fmod serves: `b` is finite, and the whole part of `a / b` is exact.
template <std::floating_point T>
bool has_quick_fmod(T a, T b) {
  return (std::abs(a / b) < 1 / std::numeric_limits<T>::epsilon()) &
         (std::abs(b) <= std::numeric_limits<T>::max());
}

template <std::floating_point T>
T quick_fmod(T a, T b) {
  const T divisor = std::abs(b);
  const T rest = std::fma(-std::trunc(std::abs(a / b)), divisor, std::abs(a));
  // The quotient may have rounded up to a whole number.
  return std::copysign(rest + (rest < 0 ? divisor : T(0)), a);
}

/// The schoolbook product, as in NumPy. C++'s own is slow, as it rescues infinities from NaN.
template <class T>
std::complex<T> multiply(std::complex<T> a, std::complex<T> b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

}  // namespace nxa::scalar
