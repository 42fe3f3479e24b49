#include <array>
#include <complex>
#include <cstdint>
#include <sstream>
#include <vector>

#include "nxa/ops.hpp"
#include "support/catch.hpp"
#include "support/expr.hpp"

namespace nxa::test {
namespace {

Expr one(Dtype dtype) { return ones({1}, dtype); }

Dtype met(std::string_view a, std::string_view b) {
  return where(true, one(parse_dtype(a)), one(parse_dtype(b))).dtype();
}

TEST_CASE("two arrays promote as in NumPy 2") {
  // numpy.result_type of each pair. The first row also gives the order of rows and columns.
  std::istringstream table(
      "bool i8   u8   i16  u16  i32  u32  i64  u64  f16  f32  f64  c64  c128 "
      "i8   i8   i16  i16  i32  i32  i64  i64  f64  f16  f32  f64  c64  c128 "
      "u8   i16  u8   i16  u16  i32  u32  i64  u64  f16  f32  f64  c64  c128 "
      "i16  i16  i16  i16  i32  i32  i64  i64  f64  f32  f32  f64  c64  c128 "
      "u16  i32  u16  i32  u16  i32  u32  i64  u64  f32  f32  f64  c64  c128 "
      "i32  i32  i32  i32  i32  i32  i64  i64  f64  f64  f64  f64  c128 c128 "
      "u32  i64  u32  i64  u32  i64  u32  i64  u64  f64  f64  f64  c128 c128 "
      "i64  i64  i64  i64  i64  i64  i64  i64  f64  f64  f64  f64  c128 c128 "
      "u64  f64  u64  f64  u64  f64  u64  f64  u64  f64  f64  f64  c128 c128 "
      "f16  f16  f16  f32  f32  f64  f64  f64  f64  f16  f32  f64  c64  c128 "
      "f32  f32  f32  f32  f32  f64  f64  f64  f64  f32  f32  f64  c64  c128 "
      "f64  f64  f64  f64  f64  f64  f64  f64  f64  f64  f64  f64  c128 c128 "
      "c64  c64  c64  c64  c64  c128 c128 c128 c128 c64  c64  c128 c64  c128 "
      "c128 c128 c128 c128 c128 c128 c128 c128 c128 c128 c128 c128 c128 c128 ");
  std::vector<std::string> names;
  for (std::string name; table >> name;) names.push_back(name);
  constexpr std::size_t count = 14;
  REQUIRE(names.size() == count * count);
  for (std::size_t i = 0; i < names.size(); ++i) {
    CAPTURE(names[i / count], names[i % count]);
    CHECK(met(names[i / count], names[i % count]) == parse_dtype(names[i]));
  }
}

TEST_CASE("the dtypes that NumPy lacks count as their stand-ins in a mixed pair") {
  const std::vector<std::array<std::string_view, 2>> stand_ins{
      {"bf16", "f32"}, {"e4m3", "f32"}, {"e5m2", "f32"}, {"fp4", "f32"},
      {"int4", "i8"},  {"uint4", "u8"}, {"bit", "bool"}};
  for (const auto& [name, stand_in] : stand_ins) {
    for (const Dtype other : all_dtypes) {
      if (other == parse_dtype(name)) continue;
      CAPTURE(name, other);
      CHECK(met(name, name_of(other)) == met(stand_in, name_of(other)));
      CHECK(met(name_of(other), name) == met(stand_in, name_of(other)));
    }
  }
  for (const auto* name : {"bf16", "int4", "uint4", "bit"}) {
    CHECK(met(name, name) == parse_dtype(name));
  }
  CHECK(met("e4m3", "e4m3") == Dtype::float32);
  CHECK(clip(one(Dtype::int8), one(Dtype::uint8), one(Dtype::float16)).dtype() == Dtype::float16);
}

TEST_CASE("weak numbers take the other operand's dtype unless they are of a higher kind") {
  const std::array<Expr, 4> numbers{true, std::int8_t{1}, 1.0F, std::complex<float>(1)};
  const std::vector<std::array<std::string_view, 5>> rows{
      {"bool", "bool", "i64", "f64", "c128"},     {"bit", "bit", "i64", "f64", "c128"},
      {"uint4", "uint4", "uint4", "f64", "c128"}, {"i16", "i16", "i16", "f64", "c128"},
      {"fp4", "f32", "f32", "f32", "c64"},        {"bf16", "bf16", "bf16", "bf16", "c64"},
      {"f16", "f16", "f16", "f16", "c64"},        {"f64", "f64", "f64", "f64", "c128"},
      {"c64", "c64", "c64", "c64", "c64"}};
  for (const auto& row : rows) {
    for (std::size_t k = 0; k < numbers.size(); ++k) {
      CAPTURE(row[0], k);
      CHECK(where(true, numbers[k], one(parse_dtype(row[0]))).dtype() == parse_dtype(row[k + 1]));
    }
  }
  check_results({
      {"[1, 2] | cast(u8) | x + [3, 255]", "uint8 [4, 1]"},
      {"1 | cast(u64) | x + 18446744073709551614", "uint64 18446744073709551615"},
      {"1 | cast(f32) | x * 2 ** 100", "float32 1.2676506e+30"},
      {"1 | cast(u8) | x + abs(1)", "int64 2"},
      {"1 | cast(u8) | x + (1 | x)", "int64 2"},
      {"1 | cast(u8) | x + (1)", "uint8 2"},
  });
  check_errors({
      {"1 | cast(u8) | x + 256", "add: 256 does not fit uint8, which holds 0 to 255"},
      {"1 | cast(u8) | x * [1, -1]", "-1 does not fit uint8"},
      {"1 | cast(int4) | maximum(8)", "8 does not fit int4"},
      {"1 | cast(i8) | where(x, x, 128)", "128 does not fit int8"},
      {"2 ** 63", "9223372036854775808 does not fit int64"},
  });
}

TEST_CASE("every operation takes every dtype of its kinds") {
  for (const Dtype dtype : all_dtypes) {
    CAPTURE(dtype);
    const Expr a = one(dtype);
    const auto check = [](std::string_view expected, std::initializer_list<Expr> results) {
      for (const Expr& result : results) {
        const auto position = &result - results.begin();
        CAPTURE(position);
        CHECK(values_of(cast(result, Dtype::complex128)) == fmt::format("[{}+0.0j]", expected));
      }
    };
    // NOLINTBEGIN(misc-redundant-expression)
    check("1.0", {+a, abs(a), sign(a), abs(recip(a)), sqrt(a), a * a, a / a, pow(a, a), a == a,
                  isfinite(a), where(a, a, a), real(a), exp(a - a), exp2(a - a), abs(cos(a - a))});
    check("0.0", {a + -a, a != a, isnan(a), isinf(a), angle(a), imag(a), log(a), log2(a), log10(a),
                  sin(a - a), tan(a - a), tanh(a - a), abs(conj(a) - a)});
    if (kind_of(dtype) == Kind::complex) continue;
    check("1.0", {floor(a), ceil(a), trunc(a), round(a), floordiv(a, a), idiv(a, a), maximum(a, a),
                  minimum(a, a), clip(a, a, a), a <= a, a >= a});
    check("0.0", {a % a, fmod(a, a), a<a, a> a, atan2(a - a, a)});
    if (kind_of(dtype) == Kind::floating) continue;
    check("1.0", {a & a, a | a, ~~a, a << a >> a});
    check("0.0", {a ^ a});
    // NOLINTEND(misc-redundant-expression)
  }
}

TEST_CASE("16-bit floats round after each operation, and narrower ones count as float32") {
  check_results({
      {"2048 | cast(f16) | x + 1 + 1", "float16 2048.0"},
      {"256 | cast(bf16) | x + 1 - 1", "bfloat16 255.0"},
      {"60000 | cast(f16) | x * 2 / 2", "float16 inf"},
      {"0.1 | cast(f16) | x == 0.1", "bool true"},
      {"0.1 | cast(bf16) | x == 0.1", "bool false"},
      {"3 | cast(bf16) | x * 257", "bfloat16 772.0"},
      {"3 | cast(f16) | x * 2049", "float16 6144.0"},
      {"[1, 0] | cast(bf16) | where(x, x, 0.1)", "bfloat16 [1.0, 0.100097656]"},
      {"448 | cast(e4m3) | x * 10", "float32 4480.0"},
      {"1.5 | cast(fp4) | floor", "float32 1.0"},
      {"1.5 | cast(fp4) | conj", "float32 1.5"},
      {"[1, 6] | cast(fp4) | flip | max", "float4_e2m1fn 6.0"},
  });
}

TEST_CASE("integer arithmetic wraps and never traps") {
  check_results({
      {"[7, -8] | cast(int4) | x + 1", "int4 [-8, -7]"},
      {"[0, 15] | cast(uint4) | x * x - 2", "uint4 [14, 15]"},
      {"-8 | cast(int4) | x // -1", "int4 -8"},
      {"-8 | cast(int4) | abs", "int4 -8"},
      {"5 | cast(uint4) | bitnot", "uint4 10"},
      {"3 | cast(int4) | x << [1, 2, 4, -1]", "int4 [6, -4, 0, 0]"},
      {"-3 | cast(int4) | x >> [1, 4, -1]", "int4 [-2, -1, -1]"},
      {"-2 ** 63 | x // -1", "int64 -9223372036854775808"},
      {"7 | x // 0 + x % 0 + idiv(0) + fmod(0)", "int64 0"},
      {"[1, 2] | cast(u8) | -x", "uint8 [255, 254]"},
      {"20 | cast(u8) | x ** 2", "uint8 144"},
      {"100 | cast(i8) | x / 400", "float64 0.25"},
      {"4 | cast(u8) | sqrt", "float64 2.0"},
      {"2 ** 62 + 1 | round", "int64 4611686018427387905"},
  });
  check_errors({
      {"2 | x ** -1", "negative power -1"},
      {"[-1] | 2 ** x", "negative"},
  });
}

TEST_CASE("booleans count as int64 in arithmetic, and stay booleans in logic") {
  check_results({
      {"true | x + x", "int64 2"},
      {"true | -x", "int64 -1"},
      {"true | cast(bit) | x << x", "int64 2"},
      {"true | x / x", "float64 1.0"},
      {"true | floor", "bool true"},
      {"[true, false] | maximum(flip)", "bool [true, true]"},
      {"[true, false] | bitnot", "bool [false, true]"},
      {"[true, false] | cast(bit) | not x xor true", "bit [true, false]"},
      {"[true, false] | x > flip", "bool [true, false]"},
      {"[2, 0] | cast(u8) | bitcast(bool) | x == true", "bool [true, false]"},
      {"[2, 0] | cast(u8) | bitcast(bool) | x + 0", "int64 [1, 0]"},
      {"[nan, 0, 1j] | where(x, 1, 0)", "int64 [1, 0, 1]"},
      {"where([0.5, 0], 1, 0)", "int64 [1, 0]"},
      {"where(300, 1, 0)", "int64 1"},
  });
}

TEST_CASE("integers compare by value") {
  using Wide = __int128_t;
  std::vector<std::pair<Expr, Wide>> values;
  const auto add = [&](auto value, std::initializer_list<Dtype> dtypes) {
    values.emplace_back(value, value);
    for (const Dtype dtype : dtypes) values.emplace_back(full({}, value, dtype), value);
  };
  add(INT64_MIN, {Dtype::int64});
  add(-1, {Dtype::int4, Dtype::int64});
  add(0, {Dtype::boolean, Dtype::uint64});
  add(255, {Dtype::uint8});
  add(INT64_MAX, {Dtype::int64, Dtype::uint64});
  add(std::uint64_t{INT64_MAX} + 1, {Dtype::uint64});
  add(UINT64_MAX, {Dtype::uint64});
  for (const auto& [a, p] : values) {
    for (const auto& [b, q] : values) {
      // Two weak numbers meet in int64.
      if (a.dtype() == Dtype::int64 && b.dtype() == Dtype::int64 && std::max(p, q) > INT64_MAX) {
        continue;
      }
      const Expr bits =
          (a == b) + (a != b) * 2 + (a < b) * 4 + (a <= b) * 8 + (a > b) * 16 + (a >= b) * 32;
      const std::string pair = fmt::format("{} {} and {} {}", a.dtype(), p, b.dtype(), q);
      CAPTURE(pair);
      CHECK(values_of(bits) == std::to_string(p == q  ? 1 + 8 + 32
                                              : p < q ? 2 + 4 + 8
                                                      : 2 + 16 + 32));
    }
  }
  check_results({
      {"[0, 5, 255] | cast(u8) | x > [-1, 5, 256]", "bool [true, false, false]"},
      {"5 | x < 2 ** 100", "bool true"},
      {"2 ** 63 - 1 | x < 2 ** 63", "bool true"},
      {"[0, 9, 255] | cast(u8) | clip(-5, 1000)", "uint8 [0, 9, 255]"},
      {"[0, 9, 255] | cast(u8) | clip(-2 ** 100, 10)", "uint8 [0, 9, 10]"},
      {"[-8, 7] | cast(int4) | clip(-100, 3)", "int4 [-8, 3]"},
      {"[0, 9, 255] | cast(u8) | clip(None, 1000)", "uint8 [0, 9, 255]"},
      {"[0, 9, 255] | cast(u8) | clip(x, 5, None)", "uint8 [5, 9, 255]"},
      {"[-8, 7] | cast(int4) | clip(low=None, high=3)", "int4 [-8, 3]"},
      {"[-8, 7] | cast(int4) | clip(None, None)", "int4 [-8, 7]"},
      {"[0, 9] | clip(5, 2)", "int64 [2, 2]"},
      {"[0, 9] | clip(0.5, 2)", "float64 [0.5, 2.0]"},
  });
}

TEST_CASE("the cheap forms of a power keep C's special values") {
  check_results({
      {"[-inf, -1, -0.0, 4, inf, nan] | x ** 0.5", "float64 [inf, nan, 0.0, 2.0, inf, nan]"},
      {"[-inf, -0.0, 4] | x ** -1", "float64 [-0.0, -inf, 0.25]"},
      {"[-0.0, nan] | x ** 1", "float64 [-0.0, nan]"},
      {"9 | x ** 0.5", "float64 3.0"},
      {"3 | cast(f16) | x ** 2", "float16 9.0"},
      {"true | x ** true", "int64 1"},
      {"1j | x ** 2", "complex128 -1.0+0.0j"},
      {"-4 + 0j | x ** 0.5", "complex128 0.0+2.0j"},
  });
}

TEST_CASE("functions of reals and complex numbers") {
  check_results({
      {"3 + 4j | cast(c64) | abs", "float32 5.0"},
      {"[-2, -0.0, 0, nan] | angle / pi", "float64 [1.0, 1.0, 0.0, nan]"},
      {"[nan, -0.0] | maximum(0)", "float64 [nan, 0.0]"},
      {"[nan, 1] | clip(2, 3)", "float64 [nan, 2.0]"},
      {"[1 + 2j, 3] | cast(c64) | conj", "complex64 [1.0-2.0j, 3.0-0.0j]"},
  });
}

TEST_CASE("operands that do not fit are errors") {
  check_errors({
      {"zeros(2, 3) + zeros(2)", "add: shapes [2, 3] and [2] do not broadcast"},
      {"where(zeros(2), zeros(3), 0)", "where: shapes [2] and [3] do not broadcast"},
      {"zeros(2 ** 30, 1) + zeros(2 ** 30)", "2^53"},
      {"1j | x < 1", "<: takes real numbers, not complex128"},
      {"1j | floor", "floor: takes real numbers"},
      {"1j | x // 1", "floordiv: takes real numbers"},
      {"1 | clip(0, 1j)", "clip: takes real numbers"},
      {"1 | not x", "not: takes booleans, not int64"},
      {"true | x and 1", "and: takes booleans, not int64"},
      {"1.0 | x << 1", "<<: takes integers or booleans, not float64"},
      {"1 | bitand(cast(u64))", "no integer dtype holds both int64 and uint64"},
  });
}

}  // namespace
}  // namespace nxa::test
