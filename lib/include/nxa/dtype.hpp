#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace nxa {

/// An element type. Files store these codes, so they never change. Elements are little-endian.
enum class Dtype : std::uint8_t {
  float64,
  float32,
  float16,
  bfloat16,
  float8_e4m3fn,  ///< No infinity; the largest value is 448.
  float8_e5m2,
  float4_e2m1fn,  ///< No infinity and no NaN; the largest value is 6.
  int64,
  uint64,
  int32,
  uint32,
  int16,
  uint16,
  int8,
  uint8,
  int4,
  uint4,
  complex128,
  complex64,
  boolean,  ///< Named "bool". One byte, true when it is not 0.
  bit,      ///< A boolean in one bit.
};

/// Every dtype, in the order of the codes.
inline constexpr auto all_dtypes = [] {
  std::array<Dtype, static_cast<int>(Dtype::bit) + 1> dtypes{};
  for (std::size_t code = 0; code < dtypes.size(); ++code) dtypes[code] = Dtype(code);
  return dtypes;
}();

/// The families of dtypes, from lowest to highest.
enum class Kind { boolean, integer, floating, complex };

/// What a cast does when it loses range: when a finite value would become infinite, a value is
/// saturated, a NaN becomes a number, or an imaginary part is dropped.
enum class Overflow {
  warn,      ///< Infinity where the target has one, else its nearest value; one warning.
  saturate,  ///< The nearest finite value, and no warning.
  wrap,      ///< Integer to integer only: keep the low bits.
  error,     ///< Throw Error.
};

[[nodiscard]] std::string_view name_of(Dtype dtype);
[[nodiscard]] Kind kind_of(Dtype dtype);

/// The width of an element. Those of 4 bits and 1 bit are packed, lowest bits first.
[[nodiscard]] int bits_of(Dtype dtype);

/// Whether the dtype holds negative numbers.
[[nodiscard]] bool is_signed(Dtype dtype);

/// The dtype of a name or alias ("float32", "F32"), in any letter case.
/// Throws Error, with the nearest name, for any other text.
[[nodiscard]] Dtype parse_dtype(std::string_view name);

}  // namespace nxa
