#include "kernels/cast.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>
#include <vector>

#include "support/catch.hpp"
#include "support/random.hpp"
#include "support/simd.hpp"

namespace nxa {
namespace {

// The reference works on exact values, with none of the kernels' tricks with bits.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);
constexpr Exact infinity = std::numeric_limits<Exact>::infinity();
constexpr Exact not_a_number = std::numeric_limits<Exact>::quiet_NaN();

struct FloatFormat {
  int fraction_bits;
  int least_exponent;  // Of a normal number.
  Exact largest;
  bool has_infinity;
};

const FloatFormat& format_of(Dtype dtype) {
  static constexpr FloatFormat formats[] = {
      {52, -1022, std::numeric_limits<double>::max(), true},
      {23, -126, std::numeric_limits<float>::max(), true},
      {10, -14, 65504, true},
      {7, -126, 0x1.fep127, true},
      {3, -6, 448, false},
      {2, -14, 57344, true},
      {1, 0, 6, false},
  };
  return formats[static_cast<int>(dtype)];
}

std::uint64_t code_mask(Dtype dtype) { return ~std::uint64_t{0} >> (64 - bits_of(dtype)); }

Exact value_of(Dtype dtype, std::uint64_t code) {
  if (kind_of(dtype) == Kind::boolean) return code != 0;
  const bool negative = is_signed(dtype) && code >> (bits_of(dtype) - 1) != 0;
  if (kind_of(dtype) == Kind::integer) {
    return negative ? -Exact(-code & code_mask(dtype)) : Exact(code);
  }
  const FloatFormat& format = format_of(dtype);
  const std::uint64_t one = std::uint64_t{1} << format.fraction_bits;
  const auto exponent = static_cast<int>((code & code_mask(dtype) / 2) / one);
  Exact value =
      ldexpl(code % one + (exponent > 0 ? one : 0),
             (exponent > 0 ? exponent - 1 : 0) + format.least_exponent - format.fraction_bits);
  if (value > format.largest) value = code % one == 0 ? infinity : not_a_number;
  return negative ? -value : value;
}

struct Outcome {
  Exact real = 0;
  Exact imaginary = 0;
  bool lost = false;
};

Exact to_float(Exact value, Dtype dtype, Overflow overflow, bool& lost) {
  const FloatFormat& format = format_of(dtype);
  if (std::isnan(value) && dtype == Dtype::float4_e2m1fn) {
    lost = true;
    return 0;
  }
  if (value == 0 || std::isnan(value) || (std::isinf(value) && format.has_infinity)) return value;
  if (std::isfinite(value)) {
    const int exponent = ilogbl(value);
    const int unit = std::max(exponent, format.least_exponent) - format.fraction_bits;
    value = ldexpl(rintl(ldexpl(value, -unit)), unit);
  }
  if (fabsl(value) <= format.largest) return value;
  lost = true;
  const bool infinite = format.has_infinity && overflow != Overflow::saturate;
  return copysignl(infinite ? infinity : format.largest, value);
}

Exact to_integer(Exact value, Dtype dtype, Overflow overflow, bool& lost) {
  const Exact range = ldexpl(1, bits_of(dtype));
  const Exact low = is_signed(dtype) ? -range / 2 : 0;
  const Exact whole = truncl(value) + 0;  // The addition drops the sign of a zero.
  if (whole >= low && whole < low + range) return whole;
  lost = true;
  if (overflow == Overflow::wrap) {
    const Exact rest = whole - floorl(whole / range) * range;
    return rest < low + range ? rest : rest - range;
  }
  if (std::isnan(value)) return 0;
  return value < 0 ? low : low + range - 1;
}

Outcome reference(const Outcome& source, Dtype to, Overflow overflow) {
  Outcome result;
  if (kind_of(to) == Kind::boolean) return {Exact(source.real != 0 || source.imaginary != 0)};
  const auto cast = kind_of(to) == Kind::integer ? to_integer : to_float;
  result.real = cast(source.real, part_of(to), overflow, result.lost);
  if (kind_of(to) == Kind::complex) {
    result.imaginary = cast(source.imaginary, part_of(to), overflow, result.lost);
  } else {
    result.lost |= source.imaginary != 0;
  }
  result.lost &= overflow == Overflow::warn || overflow == Overflow::error;
  return result;
}

/// Elements as they lie in a Block.
struct Elements {
  Dtype dtype;
  std::vector<std::byte> bytes;

  [[nodiscard]] std::int64_t size() const { return std::ssize(bytes) / width_of(dtype); }
  [[nodiscard]] const std::byte* at(std::int64_t i) const {
    return bytes.data() + i * width_of(dtype);
  }

  /// Appends an element, or a part of a complex one.
  void add(std::uint64_t code) {
    code &= code_mask(part_of(dtype));
    const auto* first = reinterpret_cast<const std::byte*>(&code);
    bytes.insert(bytes.end(), first, first + alignment_of(dtype));
  }

  [[nodiscard]] std::uint64_t code(std::int64_t i, int part = 0) const {
    std::uint64_t code = 0;
    std::memcpy(&code, at(i) + part * alignment_of(dtype), alignment_of(dtype));
    return code;
  }

  [[nodiscard]] Outcome value(std::int64_t i) const {
    const Dtype part = part_of(dtype);
    return {value_of(part, code(i)), part == dtype ? 0 : value_of(part, code(i, 1))};
  }
};

bool identical(Exact a, Exact b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

Elements cast(const Elements& source, Dtype to, Overflow overflow = Overflow::warn) {
  Elements result{to, std::vector<std::byte>(source.size() * width_of(to))};
  CastKernel(source.dtype, to, overflow)(source.bytes.data(), result.bytes.data(), source.size());
  return result;
}

/// Whether the cast of element `i` loses range, in some lane of a run of zeros.
bool loses_range(const CastKernel& kernel, const Elements& source, std::int64_t i) {
  constexpr int length = 67;
  const int width = width_of(source.dtype);
  alignas(16) std::byte from[length * 16]{};
  alignas(16) std::byte to[length * 16];
  std::memcpy(from + i % length * width, source.at(i), width);
  return kernel(from, to, length);
}

/// Compares the values and each element's loss of range with the reference, on every target.
void check_cast(const Elements& source, Dtype to, Overflow overflow) {
  CAPTURE(source.dtype, to, overflow);
  const std::int64_t count = source.size();
  const Elements result = cast(source, to, overflow);
  std::vector<CastKernel> kernels;
  test::for_each_simd_target([&] {
    kernels.emplace_back(source.dtype, to, overflow);
    const Elements other = cast(source, to, overflow);
    REQUIRE(std::memcmp(other.at(0), result.at(0), result.bytes.size()) == 0);
  });
  const std::uint64_t last_code = kind_of(to) == Kind::boolean ? 1 : code_mask(part_of(to));
  for (std::int64_t i = 0; i < count; ++i) {
    const Outcome expected = reference(source.value(i), to, overflow);
    const Outcome actual = result.value(i);
    bool right = identical(actual.real, expected.real) &&
                 identical(actual.imaginary, expected.imaginary) && result.code(i) <= last_code;
    for (const CastKernel& kernel : kernels)
      right &= loses_range(kernel, source, i) == expected.lost;
    if (!right) {
      FAIL(fmt::format("code {:#x} is {}, and should give {} (lost: {}), not code {:#x}, {}",
                       source.code(i), source.value(i).real, expected.real, expected.lost,
                       result.code(i), actual.real));
    }
  }
}

/// Adds the code of a native dtype that is nearest to `value`, and the codes on either side.
void add_around(Elements& elements, Exact value) {
  const Dtype dtype = part_of(elements.dtype);
  std::uint64_t code = 0;
  if (dtype == Dtype::float64) {
    code = std::bit_cast<std::uint64_t>(static_cast<double>(value));
  } else if (dtype == Dtype::float32) {
    code = std::bit_cast<std::uint32_t>(static_cast<float>(value));
  } else if (fabsl(value) < ldexpl(1, bits_of(dtype)) && fabsl(value) >= 1) {
    code = static_cast<std::uint64_t>(fabsl(value));
    if (value < 0) code = -code;
  } else {
    return;
  }
  for (const std::uint64_t near : {code - 1, code, code + 1}) {
    elements.add(near);
    if (dtype != elements.dtype) elements.add(0);
  }
}

Elements every_code(Dtype dtype) {
  Elements elements{dtype};
  for (std::uint64_t code = 0; code <= code_mask(dtype); ++code) elements.add(code);
  return elements;
}

/// The ends of every dtype's range, ties that a second rounding would break, and random codes.
Elements hard_cases(Dtype dtype) {
  if (bits_of(dtype) <= 8) return every_code(dtype);
  test::Random random(static_cast<int>(dtype));
  Elements elements{dtype, random.elements(dtype, 100)};
  std::vector<Exact> values{0, 0.5, 1.5, 2.5, 7, 464, 61440, 65520, infinity, not_a_number};
  for (const int power : {0, 3, 4, 7, 8, 15, 16, 24, 31, 32, 52, 53, 63, 64}) {
    values.insert(values.end(), {ldexpl(1, power), ldexpl(1, power) + 1});
  }
  for (const int digits : {8, 24, 53}) {
    for (const int power : {25, 30, 55, 62, 63}) {
      values.push_back(ldexpl(1 + ldexpl(1, -digits), power));
      values.push_back(ldexpl(1 + ldexpl(3, -digits), power));
    }
  }
  values.insert(values.end(), {0x1.ffp127L, 0x1.ffffffp127L, 0x1p-134L, 0x1p-150L, 0x1p-25L});
  Elements wide{Dtype::float32};
  Elements& near = kind_of(dtype) == Kind::floating && bits_of(dtype) == 16 ? wide : elements;
  for (const Exact value : values) {
    add_around(near, value);
    add_around(near, -value);
  }
  const Elements narrowed = cast(wide, dtype);
  elements.bytes.insert(elements.bytes.end(), narrowed.bytes.begin(), narrowed.bytes.end());
  if (kind_of(dtype) == Kind::complex) {
    // One more zero part makes each of the real parts so far an imaginary one.
    const std::vector<std::byte> parts = elements.bytes;
    elements.add(0);
    elements.bytes.insert(elements.bytes.end(), parts.begin(), parts.end());
    elements.add(0);
  }
  return elements;
}

constexpr std::array small_floats{Dtype::float16, Dtype::bfloat16, Dtype::float8_e4m3fn,
                                  Dtype::float8_e5m2, Dtype::float4_e2m1fn};

TEST_CASE("every pair of dtypes casts exactly in every mode", "[cast]") {
  const Dtype from = GENERATE(from_range(all_dtypes));
  const Elements source = hard_cases(from);
  for (const Dtype to : all_dtypes) {
    if (to == from) continue;
    for (const Overflow overflow : {Overflow::warn, Overflow::saturate, Overflow::error}) {
      check_cast(source, to, overflow);
    }
    if (kind_of(from) == Kind::integer && kind_of(to) == Kind::integer) {
      check_cast(source, to, Overflow::wrap);
    } else {
      CHECK_ERROR(CastKernel(from, to, Overflow::wrap), "needs two integer dtypes");
    }
  }
}

TEST_CASE("every code of a small float decodes exactly, and comes back", "[cast]") {
  const Dtype dtype = GENERATE(from_range(small_floats));
  const Elements codes = every_code(dtype);
  check_cast(codes, Dtype::float32, Overflow::warn);
  check_cast(cast(codes, Dtype::float32), dtype, Overflow::warn);
}

TEST_CASE("every tie between neighbours of a small float rounds once", "[cast]") {
  const Dtype to = GENERATE(from_range(small_floats));
  const Dtype from = GENERATE(Dtype::float32, Dtype::float64, Dtype::int32, Dtype::int64);
  Elements ties{from};
  for (std::uint64_t code = 0; code < code_mask(to) / 2; ++code) {
    const Exact tie = (value_of(to, code) + value_of(to, code + 1)) / 2;
    if (std::isfinite(tie)) add_around(ties, code % 4 < 2 ? tie : -tie);
  }
  check_cast(ties, to, Overflow::warn);
}

TEST_CASE("values that other libraries round twice", "[cast]") {
  const auto code_of = [](Dtype from, std::uint64_t code, Dtype to) {
    Elements source{from};
    source.add(code);
    return cast(source, to).code(0);
  };
  const auto bits = [](double value) { return std::bit_cast<std::uint64_t>(value); };
  CHECK(code_of(Dtype::float64, bits(1 + 0x1p-8 + 0x1p-40), Dtype::bfloat16) == 0x3f81);
  CHECK(code_of(Dtype::float64, bits(1 + 0x1p-11 + 0x1p-40), Dtype::float16) == 0x3c01);
  CHECK(code_of(Dtype::int32, (1 << 30) + (1 << 22) + 1, Dtype::bfloat16) == 0x4e81);
}

TEST_CASE("a cast to the same dtype keeps every bit", "[cast]") {
  for (const Dtype dtype : all_dtypes) {
    const Elements source = hard_cases(dtype);
    CHECK((cast(source, dtype, Overflow::saturate).bytes == source.bytes));
  }
}

TEST_CASE("a cast of any length writes its own elements only", "[cast]") {
  constexpr std::byte guard{0xa5};
  test::Random random(1);
  const Dtype from = GENERATE(from_range(all_dtypes));
  const Elements source{from, random.elements(from, 1100)};
  test::for_each_simd_target([&] {
    for (const Dtype to : all_dtypes) {
      const Elements whole = cast(source, to);
      const int width = width_of(to);
      for (const std::int64_t count : Dims{0, 1, random.integer(2, 130), 513, 1099}) {
        CAPTURE(from, to, count);
        std::vector<std::byte> expected((count + 65) * width, guard);
        std::vector<std::byte> actual = expected;
        std::memcpy(&expected[width], whole.at(1), count * width);
        CastKernel(from, to, Overflow::warn)(source.at(1), &actual[width], count);
        REQUIRE(std::memcmp(actual.data(), expected.data(), actual.size()) == 0);
      }
    }
  });
}

TEST_CASE("a loss of range is reported from anywhere in a long run", "[cast]") {
  const int position = GENERATE(0, 511, 512, 1500, 2000);
  std::vector<double> values(2001, 1.0);
  values[position] = 1e6;
  std::vector<std::byte> result(values.size() * 2);
  const CastKernel kernel(Dtype::float64, Dtype::float16, Overflow::error);
  CHECK(kernel(std::as_bytes(std::span(values)).data(), result.data(), std::ssize(values)));
}

}  // namespace
}  // namespace nxa
