// The elementwise kernels against references in long double and 128-bit integers.
#include "kernels/elementwise.hpp"

#include <cfloat>
#include <cmath>
#include <complex>
#include <cstring>
#include <numbers>
#include <vector>

#include "kernels/unaligned.hpp"
#include "support/random.hpp"
#include "support/simd.hpp"

namespace nxa::test {
namespace {

using Bytes = std::vector<std::byte>;
using Integer = __int128_t;
using Real = long double;
using Complex = std::complex<Real>;
using enum MapOp;

/// The kernel's results, which must be the same in pieces of every short length, with nothing
/// written past a piece.
Bytes apply(MapOp op, Dtype dtype, const std::vector<Bytes>& operands) {
  const MapKernel kernel = find_map_kernel(op, dtype);
  REQUIRE(kernel != nullptr);
  const std::int64_t count = std::ssize(operands.back()) / width_of(dtype);
  const auto run = [&](std::int64_t first, std::int64_t length) {
    std::vector<const std::byte*> inputs;
    inputs.reserve(operands.size());
    for (const Bytes& operand : operands) {
      inputs.push_back(operand.data() + operand.size() / count * first);
    }
    const Bytes guard(64, std::byte{0xa5});
    Bytes result(length * width_of(map_result_dtype(op, dtype)) + guard.size(), guard[0]);
    kernel(inputs.data(), result.data(), length);
    if (!std::equal(guard.rbegin(), guard.rend(), result.rbegin())) FAIL("wrote past " << length);
    result.resize(result.size() - guard.size());
    return result;
  };
  const Bytes whole = run(0, count);
  Bytes pieces;
  for (std::int64_t first = 0, length = 0; first < count; first += length++) {
    const Bytes piece = run(first, std::min(length, count - first));
    pieces.insert(pieces.end(), piece.begin(), piece.end());
  }
  // The bits of a NaN are unspecified.
  const Dtype part = part_of(map_result_dtype(op, dtype));
  for (std::int64_t i = 0, width = width_of(part); i < std::ssize(whole); i += width) {
    if (std::memcmp(&whole[i], &pieces[i], width) == 0) continue;
    const auto is_nan = [&](const std::byte* at) {
      return (part == Dtype::float32 && std::isnan(load_unaligned<float>(at))) ||
             (part == Dtype::float64 && std::isnan(load_unaligned<double>(at)));
    };
    if (!is_nan(&whole[i]) || !is_nan(&pieces[i])) FAIL("result " << i / width << " varies");
  }
  return whole;
}

// Integers.

Integer integer_at(const Bytes& bytes, Dtype dtype, std::size_t i) {
  const int width = width_of(dtype);
  Integer value = 0;
  std::memcpy(&value, &bytes[i * width], width);
  const Integer range = Integer{1} << 8 * width;
  return is_signed(dtype) && value >= range / 2 ? value - range : value;
}

Bytes encoded(const std::vector<Integer>& values, Dtype dtype) {
  const int width = width_of(dtype);
  Bytes bytes(values.size() * width);
  for (std::size_t i = 0; i < values.size(); ++i) std::memcpy(&bytes[i * width], &values[i], width);
  return bytes;
}

Integer floor_quotient(Integer a, Integer b) { return a / b - (a % b != 0 && (a < 0) != (b < 0)); }

/// Right in its low 64 bits.
Integer integer_result(MapOp op, Integer a, Integer b, int bits) {
  const bool shifts_all_out = b < 0 || b >= bits;
  switch (op) {
    case neg: return -a;
    case abs: return a < 0 ? -a : a;
    case sign: return (a > 0) - (a < 0);
    case bitnot: return -a - 1;
    case add: return a + b;
    case sub: return a - b;
    case mul: return std::uint64_t(a) * std::uint64_t(b);
    case pow: {
      if (b == 0) return 1;
      const Integer root = integer_result(pow, a, b / 2, bits);
      return std::uint64_t(root) * std::uint64_t(root) * std::uint64_t(b % 2 == 1 ? a : 1);
    }
    case floordiv: return b == 0 ? 0 : floor_quotient(a, b);
    case mod: return b == 0 ? 0 : a - floor_quotient(a, b) * b;
    case idiv: return b == 0 ? 0 : a / b;
    case fmod: return b == 0 ? 0 : a % b;
    case maximum: return a > b ? a : b;
    case minimum: return a < b ? a : b;
    case equal: return a == b;
    case not_equal: return a != b;
    case less: return a < b;
    case less_equal: return a <= b;
    case bit_and: return a & b;
    case bit_or: return a | b;
    case bit_xor: return a ^ b;
    case shift_left: return shifts_all_out ? 0 : a * (Integer{1} << int(b));
    default: return floor_quotient(a, Integer{1} << (shifts_all_out ? 100 : int(b)));
  }
}

TEST_CASE("integer kernels match 128-bit arithmetic") {
  const Dtype dtype = GENERATE(Dtype::int8, Dtype::uint8, Dtype::int16, Dtype::uint16, Dtype::int32,
                               Dtype::uint32, Dtype::int64, Dtype::uint64);
  const int bits = bits_of(dtype);
  const Integer half = Integer{1} << (bits - 1);
  const std::vector<Integer> edges{0,    1,        2,        3,    -1,       -2,       -7,
                                   bits, bits - 1, bits + 1, half, half - 1, half + 1, half / 2};
  std::vector<Integer> left;
  std::vector<Integer> right;
  for (const Integer a : edges) {
    left.insert(left.end(), edges.size(), a);
    right.insert(right.end(), edges.begin(), edges.end());
  }
  Random random(bits);
  const auto any_size = [&] {
    return std::int64_t(random.bits()) >> random.integer(64 - bits, 63);
  };
  while (left.size() < 3000) {
    right.push_back(any_size());
    // Quotients at and beside whole numbers are the hard ones.
    const bool near_multiple = random.one_in(3);
    left.push_back(near_multiple ? right.back() * any_size() + random.integer(-1, 1) : any_size());
  }

  for (const MapOp op :
       {neg,       abs,        sign,    bitnot,   add,     sub,        mul,        pow,
        mod,       idiv,       fmod,    floordiv, maximum, minimum,    equal,      less,
        not_equal, less_equal, bit_and, bit_or,   bit_xor, shift_left, shift_right}) {
    CAPTURE(dtype, int(op));
    std::vector<Integer> second = right;
    for (Integer& value : second) value &= op == pow && is_signed(dtype) ? half - 1 : -1;
    const Bytes a = encoded(left, dtype);
    const Bytes b = encoded(second, dtype);
    std::vector<Integer> exact(left.size());
    for (std::size_t i = 0; i < exact.size(); ++i) {
      exact[i] = integer_result(op, integer_at(a, dtype, i), integer_at(b, dtype, i), bits);
    }
    const Bytes expected = encoded(exact, map_result_dtype(op, dtype));
    for_each_simd_target([&] { CHECK((apply(op, dtype, {a, b}) == expected)); });
  }
}

TEST_CASE("integer powers: squares, and the refusal of negative ones") {
  for_each_simd_target([] {
    const auto power = [](const std::vector<Integer>& exponents) {
      return apply(pow, Dtype::int8,
                   {encoded({-3, 16, 12}, Dtype::int8), encoded(exponents, Dtype::int8)});
    };
    CHECK((power({2, 2, 2}) == encoded({9, 0, -112}, Dtype::int8)));
    CHECK((power({3, 3, 3}) == encoded({-27, 0, -64}, Dtype::int8)));
    CHECK_ERROR(power({2, -5, 2}), "negative power -5");
  });
}

TEST_CASE("logic takes any byte but 0 as true") {
  const Dtype dtype = Dtype::boolean;
  const auto repeated = [&](const std::vector<Integer>& values) {
    std::vector<Integer> all;
    while (all.size() < 500) all.insert(all.end(), values.begin(), values.end());
    return encoded(all, dtype);
  };
  const std::vector operands{repeated({0, 0, 1, 2, 128}), repeated({0, 255, 0, 1, 128})};
  for_each_simd_target([&] {
    CHECK((apply(logical_not, dtype, operands) == repeated({1, 1, 0, 0, 0})));
    CHECK((apply(logical_and, dtype, operands) == repeated({0, 0, 0, 1, 1})));
    CHECK((apply(logical_or, dtype, operands) == repeated({0, 1, 1, 1, 1})));
    CHECK((apply(logical_xor, dtype, operands) == repeated({0, 1, 1, 0, 0})));
  });
}

TEST_CASE("where keeps the bits of every dtype") {
  constexpr std::int64_t count = 500;
  Random random(1);
  for (const Dtype dtype : all_dtypes) {
    CAPTURE(dtype);
    Bytes condition = random.bytes(count);
    const Bytes a = random.elements(dtype, count);
    const Bytes b = random.elements(dtype, count);
    for (std::byte& value : condition) value = random.one_in(2) ? value : std::byte{};
    Bytes expected = b;
    for (std::size_t i = 0; i < a.size(); ++i) {
      if (condition[i / width_of(dtype)] != std::byte{}) expected[i] = a[i];
    }
    for_each_simd_target([&] { CHECK((apply(where, dtype, {condition, a, b}) == expected)); });
  }
}

TEST_CASE("threefry gives Random123's known answers") {
  std::vector<Integer> counters;
  std::vector<Integer> keys;
  std::vector<Integer> answers;
  while (counters.size() < 200) {
    counters.insert(counters.end(), {0, -1, 0x85a308d3'243f6a88});
    keys.insert(keys.end(), {0, -1, 0x03707344'13198a2e});
    answers.insert(answers.end(), {0x99ba4efe'6b200159, 0xbb002be7'1cb996fc, 0x483df7a0'c4923a9c});
  }
  const Dtype dtype = Dtype::uint64;
  for_each_simd_target([&] {
    CHECK((apply(threefry, dtype, {encoded(counters, dtype), encoded(keys, dtype)}) ==
           encoded(answers, dtype)));
  });
}

// Floats.

/// float32 or float64.
struct Format {
  explicit Format(Dtype of) : dtype(of) {}

  Dtype dtype;
  bool single = dtype == Dtype::float32;
  int digits = single ? FLT_MANT_DIG : DBL_MANT_DIG;
  int max_exponent = single ? FLT_MAX_EXP : DBL_MAX_EXP;
  Real largest = single ? FLT_MAX : DBL_MAX;
  Real smallest = single ? FLT_TRUE_MIN : DBL_TRUE_MIN;

  [[nodiscard]] Real rounded(Real value) const { return single ? float(value) : double(value); }

  [[nodiscard]] Real ulp(Real value) const {
    return value == 0 ? smallest
                      : std::max(smallest, std::ldexp(1.0L, std::ilogb(value) + 1 - digits));
  }

  [[nodiscard]] Bytes encoded(const std::vector<Real>& values) const {
    Bytes bytes(values.size() * width_of(dtype));
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      single ? store_unaligned(float(values[i]), bytes.data(), i)
             : store_unaligned(double(values[i]), bytes.data(), i);
    }
    return bytes;
  }

  /// Whether `got` is within `ulps`, with the right NaN, infinity or sign of zero.
  [[nodiscard]] bool is_near(Real got, Real exact, Real ulps) const {
    if (std::isnan(got) || std::isnan(exact)) return std::isnan(got) == std::isnan(exact);
    if (std::signbit(got) != std::signbit(exact)) return false;
    if (got == rounded(exact)) return true;
    return exact != 0 && std::isfinite(exact) && std::abs(got - exact) <= ulps * ulp(exact);
  }
};

Real real_at(const Bytes& bytes, Dtype dtype, std::int64_t i) {
  if (dtype == Dtype::boolean) return int(bytes[i]);
  return dtype == Dtype::float32 ? load_unaligned<float>(bytes.data(), i)
                                 : load_unaligned<double>(bytes.data(), i);
}

/// Python's `divmod`, but for a divisor of 0.
std::pair<Real, Real> divided_down(Real a, Real b) {
  const Real rest = std::fmod(a, b);
  if (b == 0) return {a / b, rest};
  const Real toward_zero = std::copysign(std::rint((a - rest) / b), a / b);
  if (rest == 0) return {toward_zero, std::copysign(0.0L, b)};
  return (rest < 0) == (b < 0) ? std::pair(toward_zero, rest)
                               : std::pair(toward_zero - 1, rest + b);
}

Real real_result(MapOp op, Real a, Real b, const Format& format) {
  const bool a_is_lower = a < b || (a == b && std::signbit(a));
  switch (op) {
    case neg: return -a;
    case abs: return std::abs(a);
    case sign: return std::isnan(a) ? a : (a > 0) - (a < 0);
    case recip: return 1 / a;
    case sqrt: return std::sqrt(a);
    case exp: return std::exp(a);
    case exp2: return std::exp2(a);
    case log: return std::log(a);
    case log2: return std::log2(a);
    case log10: return std::log10(a);
    case sin: return std::sin(a);
    case cos: return std::cos(a);
    case tan: return std::tan(a);
    case tanh: return std::tanh(a);
    case sinh: return std::sinh(a);
    case cosh: return std::cosh(a);
    case asin: return std::asin(a);
    case acos: return std::acos(a);
    case atan: return std::atan(a);
    case log1p: return std::log1p(a);
    case expm1: return std::expm1(a);
    case erf: return std::erf(a);
    case sigmoid: return 1 / (1 + std::exp(-a));
    case copysign: return std::copysign(a, b);
    case floor: return std::floor(a);
    case ceil: return std::ceil(a);
    case trunc: return std::trunc(a);
    case round: return std::nearbyint(a);
    case isnan: return std::isnan(a);
    case isinf: return std::isinf(a);
    case isfinite: return std::isfinite(a);
    case add: return a + b;
    case sub: return a - b;
    case mul: return a * b;
    case div: return a / b;
    case pow: return std::pow(a, b);
    case floordiv: return divided_down(a, b).first;
    case mod: return divided_down(a, b).second;
    case idiv: return std::trunc(format.rounded(double(a) / double(b)));
    case fmod: return std::fmod(a, b);
    case maximum: return std::isunordered(a, b) ? a + b : a_is_lower ? b : a;
    case minimum: return std::isunordered(a, b) ? a + b : a_is_lower ? a : b;
    case atan2: return std::atan2(a, b);
    case hypot: return std::hypot(a, b);
    case equal: return a == b;
    case not_equal: return a != b;
    case less: return a < b;
    default: return a <= b;
  }
}

Real allowed_ulps(MapOp op) {
  if ((op >= exp && op <= sigmoid) || op == pow || op == atan2 || op == hypot) return 4;
  // The reference is itself rounded, to 11 more bits.
  return op == floordiv ? 2 : 0.5 + 0x1p-11;
}

/// From -1 to 1.
Real random_unit(Random& random) { return std::ldexp(Real(std::int64_t(random.bits())), -63); }

std::vector<Real> edges_of(const Format& format) {
  constexpr Real pi = std::numbers::pi_v<Real>;
  const Real whole = std::ldexp(1.0L, format.digits - 1);  // From here on there are no fractions.
  const Real overflow = std::log(format.largest);
  std::vector<Real> edges;
  for (const Real value : {0.0L,
                           0.1L,
                           0.5L,
                           1.0L,
                           1.5L,
                           2.0L,
                           2.5L,
                           3.0L,
                           10.0L,
                           pi / 2,
                           pi,
                           1e22L,
                           whole,
                           whole - 0.5L,
                           whole + 1,
                           1 + 1 / whole,
                           0.5L - 0.25L / whole,
                           overflow,
                           overflow - format.ulp(overflow),
                           -std::log(format.smallest),
                           Real(format.max_exponent),
                           format.max_exponent - 0.001L,
                           format.smallest,
                           format.smallest * whole,
                           format.largest,
                           Real(INFINITY),
                           Real(NAN)}) {
    edges.insert(edges.end(), {format.rounded(value), -format.rounded(value)});
  }
  return edges;
}

TEST_CASE("float kernels are as accurate as promised, over the whole range") {
  const Format format(GENERATE(Dtype::float32, Dtype::float64));
  const std::vector<Real> edges = edges_of(format);
  std::vector<Real> a;
  std::vector<Real> b;
  for (const Real value : edges) {
    a.insert(a.end(), edges.size(), value);
    b.insert(b.end(), edges.begin(), edges.end());
  }
  Random random(format.digits);
  const auto any_size = [&] {
    const int most = random.choice(std::array{2, 10, 60, format.max_exponent + format.digits});
    const auto exponent = std::min<std::int64_t>(random.integer(-most, most), format.max_exponent);
    return format.rounded(std::ldexp(random_unit(random), int(exponent)));
  };
  while (a.size() < 10'000) {
    b.push_back(any_size());
    a.push_back(random.one_in(8) ? format.rounded(b.back() * random.integer(-999, 999))
                                 : any_size());
  }
  const std::vector operands{format.encoded(a), format.encoded(b)};

  for (const MapOp op :
       {neg,      abs,     sign,  recip, sqrt,  exp,  exp2,      log,        log2,  log10,
        sin,      cos,     tan,   tanh,  floor, ceil, trunc,     round,      isnan, isinf,
        isfinite, add,     sub,   mul,   div,   pow,  mod,       floordiv,   idiv,  fmod,
        maximum,  minimum, atan2, hypot, equal, less, not_equal, less_equal, sinh,  cosh,
        asin,     acos,    atan,  log1p, expm1, erf,  sigmoid,   copysign}) {
    CAPTURE(format.dtype, int(op));
    std::vector<Real> exact(a.size());
    for (std::size_t i = 0; i < a.size(); ++i) exact[i] = real_result(op, a[i], b[i], format);
    for_each_simd_target([&] {
      const Bytes results = apply(op, format.dtype, operands);
      for (std::int64_t i = 0; i < std::ssize(a); ++i) {
        const Real got = real_at(results, map_result_dtype(op, format.dtype), i);
        if (format.is_near(got, exact[i], allowed_ulps(op))) continue;
        FAIL_CHECK(fmt::format("of {} and {}: {}, not {}", double(a[i]), double(b[i]), double(got),
                               double(exact[i])));
        break;
      }
    });
  }
}

TEST_CASE("exp2 of an integer and a square are exact") {
  const Format format(GENERATE(Dtype::float32, Dtype::float64));
  std::vector<Real> integers;
  std::vector<Real> powers;
  for (int i = -1100; i <= 1100; ++i) {
    integers.push_back(i);
    powers.push_back(std::ldexp(1.0L, i));
  }
  Random random(2);
  std::vector<Real> bases(1000);
  for (Real& base : bases) base = random_unit(random);
  const Bytes base_bytes = format.encoded(bases);
  const Bytes twos = format.encoded(std::vector<Real>(bases.size(), 2));
  for_each_simd_target([&] {
    CHECK((apply(exp2, format.dtype, {format.encoded(integers)}) == format.encoded(powers)));
    CHECK((apply(pow, format.dtype, {base_bytes, twos}) ==
           apply(mul, format.dtype, {base_bytes, base_bytes})));
  });
}

// Complex numbers. Their zeros, infinities and NaN are compared with NumPy's in tests/interop.

Complex complex_result(MapOp op, Complex a, Complex b) {
  switch (op) {
    case neg: return -a;
    case abs: return std::abs(a);
    case sign: return a / std::abs(a);
    case recip: return 1.0L / a;
    case sqrt: return std::sqrt(a);
    case exp: return std::exp(a);
    case exp2: return std::pow(2.0L, a);
    case log: return std::log(a);
    case log2: return std::log(a) / std::log(2.0L);
    case log10: return std::log10(a);
    case sin: return std::sin(a);
    case cos: return std::cos(a);
    case tan: return std::tan(a);
    case tanh: return std::tanh(a);
    case sinh: return std::sinh(a);
    case cosh: return std::cosh(a);
    case asin: return std::asin(a);
    case acos: return std::acos(a);
    case atan: return std::atan(a);
    case isnan:
    case isinf: return 0;
    case isfinite: return 1;
    case conj: return std::conj(a);
    case angle: return std::arg(a);
    case add: return a + b;
    case sub: return a - b;
    case mul: return a * b;
    case div: return a / b;
    case pow: return std::pow(a, b);
    case equal: return a == b;
    default: return a != b;
  }
}

TEST_CASE("complex kernels are accurate on finite numbers") {
  const Dtype dtype = GENERATE(Dtype::complex64, Dtype::complex128);
  const Format format(part_of(dtype));
  Random random(3);
  std::vector<Real> a;
  std::vector<Real> b;
  while (a.size() < 2000) {
    a.push_back(format.rounded(4 * random_unit(random)));
    b.push_back(random.one_in(3) ? a.back() : format.rounded(4 * random_unit(random)));
    if (a.size() % 14 == 0) b.end()[-2] = random.integer(1, 6) * (random.one_in(2) ? 1 : -1);
    if (a.size() % 14 == 0) b.back() = 0;
  }
  // These kernels are the same for every SIMD target.
  for (const MapOp op : {neg, abs, sign,  recip,     sqrt,  exp,      exp2, log,   log2, log10, sin,
                         cos, tan, tanh,  isnan,     isinf, isfinite, conj, angle, add,  sub,   mul,
                         div, pow, equal, not_equal, sinh,  cosh,     asin, acos,  atan}) {
    CAPTURE(dtype, int(op));
    const Bytes results = apply(op, dtype, {format.encoded(a), format.encoded(b)});
    const Dtype result = map_result_dtype(op, dtype);
    Real worst = 0;
    for (std::int64_t i = 0; i < std::ssize(a); i += 2) {
      const Complex exact = complex_result(op, {a[i], a[i + 1]}, {b[i], b[i + 1]});
      const Complex got = result == dtype ? Complex(real_at(results, format.dtype, i),
                                                    real_at(results, format.dtype, i + 1))
                                          : real_at(results, result, i / 2);
      const Real error = std::abs(got - exact) / format.ulp(std::abs(exact));
      worst = std::isnan(error) ? INFINITY : std::max(worst, error);
    }
    // A power multiplies the error of a logarithm by the exponent.
    CHECK(worst <= (op == pow ? 32 : 5));
  }
}

TEST_CASE("decode rounds twice, and makes NaN of the mark") {
  constexpr std::int64_t count = 500;
  for (const Format& format : {Format(Dtype::float32), Format(Dtype::float64)}) {
    CAPTURE(format.dtype);
    const Real scale = format.rounded(0.0173L);
    const Real offset = format.rounded(-2.731L);
    const Real mark = 7;
    std::vector<Real> stored(count);
    for (std::int64_t i = 0; i < count; ++i) stored[i] = Real(i % 311) - 100;
    const auto all = [&](Real value) { return format.encoded(std::vector(count, value)); };
    for_each_simd_target([&] {
      const Bytes got =
          apply(decode, format.dtype, {format.encoded(stored), all(scale), all(offset), all(mark)});
      for (std::int64_t i = 0; i < count; ++i) {
        const Real value = format.single ? float(stored[i]) * float(scale) + float(offset)
                                         : double(stored[i]) * double(scale) + double(offset);
        REQUIRE(format.is_near(real_at(got, format.dtype, i), stored[i] == mark ? NAN : value, 0));
      }
    });
  }
}

TEST_CASE("there is no kernel where the contract names none") {
  CHECK(find_map_kernel(add, Dtype::float16) == nullptr);
  CHECK(find_map_kernel(add, Dtype::boolean) == nullptr);
  CHECK(find_map_kernel(sqrt, Dtype::int32) == nullptr);
  CHECK(find_map_kernel(less, Dtype::complex64) == nullptr);
  CHECK(find_map_kernel(bit_and, Dtype::float32) == nullptr);
}

}  // namespace
}  // namespace nxa::test
