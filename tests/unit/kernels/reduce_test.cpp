#include "kernels/reduce.hpp"

#include <cmath>
#include <complex>
#include <limits>
#include <utility>

#include "kernels/cast.hpp"
#include "kernels/scan.hpp"
#include "kernels/unaligned.hpp"
#include "support/catch.hpp"
#include "support/random.hpp"
#include "support/simd.hpp"

namespace nxa {
namespace {

using enum ReduceOp;
using Bytes = std::vector<std::byte>;
using Real = long double;
using Number = std::complex<Real>;

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr double inf = std::numeric_limits<double>::infinity();
constexpr std::array all_ops{sum, prod, mean, var,    ReduceOp::std, max,
                             min, any,  all,  argmax, argmin};

bool is_exact(Dtype dtype) { return kind_of(dtype) <= Kind::integer; }
bool is_extreme(ReduceOp op) { return op == max || op == min || op == argmax || op == argmin; }
bool is_nan(Number z) { return std::isnan(z.real()) || std::isnan(z.imag()); }

Bytes cast(const void* data, Dtype from, Dtype to, std::int64_t count) {
  Bytes result(count * width_of(to));
  CastKernel(from, to, Overflow::warn)(static_cast<const std::byte*>(data), result.data(), count);
  return result;
}

/// An element, exactly: in `bits` (and as the nearest number) if it is an integer.
struct Element {
  Number number;
  std::uint64_t bits = 0;
};

std::vector<Element> decode(const Bytes& bytes, Dtype dtype) {
  const std::int64_t count = std::ssize(bytes) / width_of(dtype);
  const Dtype integer = is_signed(dtype) ? Dtype::int64 : Dtype::uint64;
  const Bytes wide =
      cast(bytes.data(), dtype, is_exact(dtype) ? integer : Dtype::complex128, count);
  std::vector<Element> elements(count);
  for (std::int64_t i = 0; i < count; ++i) {
    if (is_exact(dtype)) {
      const auto bits = load_unaligned<std::uint64_t>(wide.data(), i);
      elements[i] = {is_signed(dtype) ? Real(static_cast<std::int64_t>(bits)) : Real(bits), bits};
    } else {
      elements[i].number = {load_unaligned<double>(wide.data(), 2 * i),
                            load_unaligned<double>(wide.data(), 2 * i + 1)};
    }
  }
  return elements;
}

/// The reference's answer, and the size against which a rounding error is measured.
struct Expected {
  Element value;
  Real scale = 0;
};

Expected integer(std::uint64_t bits) { return {{Real(bits), bits}}; }

Expected expect_extreme(ReduceOp op, const std::vector<Element>& values, bool exact) {
  const Real sign = op == max || op == argmax ? 1 : -1;
  const bool is_arg = op == argmax || op == argmin;
  if (values.empty()) return {{nan}};
  std::size_t best = 0;
  for (std::size_t i = 1; i < values.size() && !is_nan(values[best].number); ++i) {
    const Real value = sign * values[i].number.real();
    const Real so_far = sign * values[best].number.real();
    const bool wins_by_sign = value == so_far && !is_arg && !exact && !std::signbit(value);
    if (std::isnan(value) || value > so_far || wins_by_sign) best = i;
  }
  return is_arg ? integer(best) : Expected{values[best]};
}

Expected expect_variance(const Reduction& reduction, const std::vector<Element>& values) {
  const auto count = static_cast<Real>(values.size());
  Number center = 0;
  for (const Element& value : values) center += value.number / count;
  Real squares = 0;
  for (const Element& value : values) squares += std::norm(value.number - center);
  if (reduction.skip_nan && count <= reduction.ddof) return {{nan}};
  Real result = squares / std::max<Real>(count - reduction.ddof, 0);
  // The center's own rounding leaves a trace where all the values are equal.
  Real trace = std::norm(center) * 1e-16L;
  if (reduction.op == ReduceOp::std) {
    result = std::sqrt(result);
    trace = std::abs(center);
  }
  if (count <= reduction.ddof && squares <= std::norm(center) * 1e-30L) return {{nan}};
  return {{result}, 16 * result + trace};
}

/// A sum or product so far.
struct Total {
  ReduceOp op;
  Expected expected;
  int count = 0;

  explicit Total(ReduceOp operation) : op(operation), expected(integer(op == prod ? 1 : 0)) {}

  void add(const Element& value) {
    auto& [number, bits] = expected.value;
    ++count;
    if (op == prod) {
      const bool real = number.imag() == 0 && value.number.imag() == 0;
      number = real ? number.real() * value.number.real() : number * value.number;
      bits *= value.bits;
      expected.scale = std::abs(number) * count;
    } else {
      number += value.number;
      bits += value.bits;
      expected.scale += std::abs(value.number);
    }
  }
};

Expected expect(const Reduction& reduction, std::vector<Element> values, Dtype dtype) {
  const ReduceOp op = reduction.op;
  if (reduction.skip_nan) std::erase_if(values, [](const Element& e) { return is_nan(e.number); });
  if (is_extreme(op)) return expect_extreme(op, values, is_exact(dtype));
  if (op == var || op == ReduceOp::std) return expect_variance(reduction, values);
  const auto is_true = [](const Element& value) { return value.number != Number(0); };
  if (op == any) return integer(std::any_of(values.begin(), values.end(), is_true));
  if (op == all) return integer(std::all_of(values.begin(), values.end(), is_true));
  Total total(op);
  for (const Element& value : values) total.add(value);
  if (op == mean) {
    total.expected.value.number /= static_cast<Real>(values.size());
    total.expected.scale /= static_cast<Real>(values.size());
  }
  return total.expected;
}

bool matches(const Element& actual, const Expected& expected, Dtype dtype) {
  const Number wanted = expected.value.number;
  if (is_exact(dtype)) return actual.bits == expected.value.bits;
  if (is_nan(wanted)) return is_nan(actual.number);
  if (expected.scale == 0 || !std::isfinite(std::abs(wanted))) return actual.number == wanted;
  const Real last_rounding = part_of(dtype) == Dtype::float64 ? 0 : 0x1p-24L * std::abs(wanted);
  return std::abs(actual.number - wanted) <= last_rounding + 0x1p-50L * expected.scale;
}

/// A block of random shape, strides and values.
struct Sample {
  Bytes memory;
  std::vector<Element> elements;  ///< Those of `memory`.
  std::int64_t offset = 0;
  ConstBlock block;

  Sample(test::Random& random, Dtype dtype, ReduceOp op, int lowest_rank) {
    block.dtype = dtype;
    const auto rank = static_cast<int>(random.integer(lowest_rank, 4));
    do {
      block.shape = {};
      for (int k = 0; k < rank; ++k) {
        block.shape.push_back(random.choice(std::array{1, 2, 2, 3, 5, 9, 37, 70, 301, 2500}));
      }
    } while (block.size() > 7500);
    const std::int64_t span = choose_strides(random);
    memory = is_exact(dtype) ? integers(random, span) : floats(random, span, op);
    elements = decode(memory, dtype);
    block.data = memory.data() + offset * width_of(dtype);
  }

  [[nodiscard]] const Element& at(const Dims& index) const {
    return elements[offset + dot(index, block.strides)];
  }

 private:
  std::int64_t choose_strides(test::Random& random) {
    block.strides = block.shape;
    const bool dense = random.one_in(2);
    std::int64_t span = 1;
    for (const std::int64_t axis : random.permutation(block.rank())) {
      // Dense, with gaps, broadcast or overlapping.
      const std::array<std::int64_t, 6> strides{span, span, span, span + 1, 0, 1};
      const std::int64_t stride = dense ? span : random.choice(strides);
      const std::int64_t reach = stride * (block.shape[axis] - 1);
      const bool flipped = !dense && random.one_in(4);
      block.strides[axis] = flipped ? -stride : stride;
      offset += flipped ? reach : 0;
      span += reach;
    }
    return span;
  }

  Bytes integers(test::Random& random, std::int64_t count) const {
    Bytes bytes = random.elements(block.dtype, count);
    const int width = width_of(block.dtype);
    if (random.one_in(2)) {  // Odd values keep a product from becoming 0.
      for (std::int64_t i = 0; i < count; ++i) bytes[i * width] |= std::byte{1};
    }
    return bytes;
  }

  Bytes floats(test::Random& random, std::int64_t count, ReduceOp op) const {
    const bool complex = kind_of(block.dtype) == Kind::complex;
    const bool has_specials = random.one_in(2);
    const int rarity = random.choice(std::array{2, 30, 3000});
    std::vector<double> specials{nan, 0.0, -0.0};
    if (!complex) specials.insert(specials.end(), {inf, -inf});
    // Where infinity becomes a large number, a product of many would overflow.
    if (op == prod && bits_of(block.dtype) <= 8) specials.resize(3);
    const double special = random.choice(specials);
    std::vector<std::complex<double>> values(count);
    for (std::complex<double>& value : values) {
      const double x = static_cast<double>(random.bits() >> 11) * 0x1p-52 - 1;
      const double y = static_cast<double>(random.integer(-99, 99)) / 7;
      value = op == prod ? std::polar(1 + x / 100, complex ? y : 0) * (y < 0 ? -1.0 : 1.0)
                         : std::complex(5 * x, y);
      if (has_specials && random.one_in(rarity)) {
        value = complex && random.one_in(2) ? std::complex(1.0, special) : special;
      }
    }
    return cast(values.data(), Dtype::complex128, block.dtype, count);
  }
};

Dims slice(const Dims& dims, int begin, int end) {
  return {dims.begin() + begin, dims.begin() + end};
}

Bytes finish(const Accumulator& accumulator, Dtype dtype, std::int64_t count) {
  Bytes results(count * width_of(dtype));
  accumulator.finish(results.data());
  return results;
}

/// Reduces all but the first `kept` axes, in pieces that two accumulators take in any order.
Bytes reduce_in_pieces(const Reduction& reduction, const ConstBlock& block, int kept,
                       test::Random& random) {
  const Dims shape = slice(block.shape, 0, kept);
  const Dims number_strides = c_strides(slice(block.shape, kept, block.rank()));
  const std::array accumulators{make_accumulator(reduction, block.dtype),
                                make_accumulator(reduction, block.dtype)};
  for (const auto& accumulator : accumulators) accumulator->reset(shape);
  Dims cuts = block.shape;
  for (std::int64_t& cut : cuts) cut = random.one_in(3) ? random.integer(0, cut) : 0;
  for (const std::int64_t piece : random.permutation(1 << block.rank())) {
    Dims start = cuts;
    Dims count = cuts;
    for (int k = 0; k < block.rank(); ++k) {
      if ((piece >> k & 1) != 0) {
        count[k] = block.shape[k] - cuts[k];
      } else {
        start[k] = 0;
      }
    }
    accumulators[random.integer(0, 1)]->add(block.part(start, count), slice(start, 0, kept),
                                            dot(slice(start, kept, block.rank()), number_strides),
                                            number_strides);
  }
  accumulators[0]->merge(*accumulators[1]);
  return finish(*accumulators[0], reduce_result_dtype(reduction.op, block.dtype), product(shape));
}

void check_results(const Bytes& bytes, Dtype dtype, const std::vector<Expected>& expected) {
  const std::vector<Element> actual = decode(bytes, dtype);
  REQUIRE(actual.size() == expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (matches(actual[i], expected[i], dtype)) continue;
    CAPTURE(i, actual[i].number - expected[i].value.number, expected[i].scale);
    FAIL("got " << actual[i].number << ", not " << expected[i].value.number);
  }
}

/// The reduction of all of `values`, each cast to `dtype`.
double reduced(const Reduction& reduction, const std::vector<double>& values,
               Dtype dtype = Dtype::float64) {
  const Bytes bytes = cast(values.data(), Dtype::float64, dtype, std::ssize(values));
  const auto accumulator = make_accumulator(reduction, dtype);
  accumulator->reset({});
  accumulator->add(dense_block(bytes.data(), dtype, {std::ssize(values)}), {}, 0, {1});
  const Dtype result = reduce_result_dtype(reduction.op, dtype);
  return static_cast<double>(decode(finish(*accumulator, result, 1), result)[0].number.real());
}

/// The reduction of `values`, along the first axis of a matrix that has them in each of `columns`.
template <class T>
double column_total(ReduceOp op, const std::vector<T>& values, std::int64_t columns) {
  const Dtype dtype = sizeof(T) == 4 ? Dtype::float32 : Dtype::float64;
  std::vector<T> matrix;
  for (const T value : values) matrix.insert(matrix.end(), columns, value);
  const auto accumulator = make_accumulator({op}, dtype);
  accumulator->reset({columns});
  accumulator->add({reinterpret_cast<const std::byte*>(matrix.data()),
                    dtype,
                    {columns, std::ssize(values)},
                    {1, columns}},
                   {0}, 0, {1});
  return load_unaligned<T>(finish(*accumulator, dtype, columns).data(), columns - 1);
}

std::vector<double> scanned(ReduceOp op, const std::vector<double>& values) {
  std::vector<double> totals(values.size());
  const Dims shape{std::ssize(values)};
  make_scanner(op, Dtype::float64)
      ->scan(dense_block(reinterpret_cast<const std::byte*>(values.data()), Dtype::float64, shape),
             0, dense_block(reinterpret_cast<std::byte*>(totals.data()), Dtype::float64, shape));
  return totals;
}

TEST_CASE("reductions match the reference, in pieces and at any strides", "[reduce]") {
  for (int seed = 0; seed < 8 * std::ssize(all_dtypes) * std::ssize(all_ops); ++seed) {
    const Dtype dtype = all_dtypes[seed % all_dtypes.size()];
    const ReduceOp op = all_ops[seed / all_dtypes.size() % all_ops.size()];
    if (is_extreme(op) && kind_of(dtype) == Kind::complex) continue;
    test::Random random(seed);
    const bool may_skip = !is_exact(dtype) && op <= min;
    Reduction reduction{op, may_skip && random.one_in(2), double(random.integer(0, 1))};
    const Sample sample(random, dtype, op, 0);
    const ConstBlock& block = sample.block;
    const auto kept = static_cast<int>(random.integer(0, block.rank()));
    CAPTURE(seed, dtype, int(op), reduction.skip_nan, block.shape, block.strides, kept);

    std::vector<Expected> expected;
    std::vector<Element> values;
    const std::int64_t length = product(slice(block.shape, kept, block.rank()));
    if (random.one_in(2)) reduction.length = length;
    for_each_index(block.shape, [&](const Dims& index) {
      values.push_back(sample.at(index));
      if (std::ssize(values) == length) {
        expected.push_back(expect(reduction, std::exchange(values, {}), dtype));
      }
    });
    test::for_each_simd_target([&] {
      check_results(reduce_in_pieces(reduction, block, kept, random),
                    reduce_result_dtype(op, dtype), expected);
    });
  }
}

TEST_CASE("scans match the reference, in pieces and at any strides", "[scan]") {
  for (int seed = 0; seed < 16 * std::ssize(all_dtypes); ++seed) {
    test::Random random(seed);
    const Dtype dtype = all_dtypes[seed % all_dtypes.size()];
    const ReduceOp op = seed % 2 == 0 ? sum : prod;
    const Dtype result = reduce_result_dtype(op, dtype);
    const Sample sample(random, dtype, op, 1);
    const ConstBlock& block = sample.block;
    const auto axis = static_cast<int>(random.integer(0, block.rank() - 1));
    const std::int64_t cut = random.integer(0, block.shape[axis]);
    CAPTURE(seed, dtype, int(op), block.shape, block.strides, axis, cut);

    Dims lines = block.shape;
    lines[axis] = 1;
    Dims line_strides = c_strides(lines);
    line_strides[axis] = 0;
    std::vector<Total> totals(product(lines), Total(op));
    std::array<std::vector<Expected>, 2> expected;
    for_each_index(block.shape, [&](const Dims& index) {
      Total& total = totals[dot(index, line_strides)];
      total.add(sample.at(index));
      expected[index[axis] < cut ? 0 : 1].push_back(total.expected);
    });
    test::for_each_simd_target([&] {
      const auto scanner = make_scanner(op, dtype);
      for (const int piece : {0, 1, 0}) {
        if (piece == 0) scanner->reset();
        Dims start = Dims::filled(block.rank(), 0);
        Dims count = block.shape;
        start[axis] = piece * cut;
        count[axis] = piece == 0 ? cut : count[axis] - cut;
        Bytes results(product(count) * width_of(result));
        scanner->scan(block.part(start, count), axis, dense_block(results.data(), result, count));
        check_results(results, result, expected[piece]);
      }
    });
  }
}

TEST_CASE("results have the language's dtypes", "[reduce]") {
  using enum Dtype;
  CHECK(reduce_result_dtype(sum, bit) == int64);
  CHECK(reduce_result_dtype(sum, int4) == int64);
  CHECK(reduce_result_dtype(prod, uint8) == uint64);
  CHECK(reduce_result_dtype(sum, bfloat16) == float32);
  CHECK(reduce_result_dtype(mean, int8) == float64);
  CHECK(reduce_result_dtype(mean, complex64) == complex64);
  CHECK(reduce_result_dtype(var, complex64) == float32);
  CHECK(reduce_result_dtype(ReduceOp::std, float8_e5m2) == float32);
  CHECK(reduce_result_dtype(max, float4_e2m1fn) == float4_e2m1fn);
  CHECK(reduce_result_dtype(all, complex128) == boolean);
  CHECK(reduce_result_dtype(argmin, float16) == int64);
}

TEST_CASE("no values give the empty result", "[reduce]") {
  const Dtype dtype = GENERATE(from_range(all_dtypes));
  CAPTURE(dtype);
  CHECK(reduced({sum}, {}, dtype) == 0);
  CHECK(reduced({prod}, {}, dtype) == 1);
  CHECK(reduced({any}, {}, dtype) == 0);
  CHECK(reduced({all}, {}, dtype) == 1);
  CHECK(std::isnan(reduced({mean}, {}, dtype)));
  CHECK(std::isnan(reduced({var}, {}, dtype)));
}

TEST_CASE("extremes order the zeros, and their numbers do not", "[reduce]") {
  const Dtype dtype = GENERATE(Dtype::float64, Dtype::float32, Dtype::float16, Dtype::bfloat16,
                               Dtype::float8_e4m3fn, Dtype::float8_e5m2, Dtype::float4_e2m1fn);
  CAPTURE(dtype);
  CHECK_FALSE(std::signbit(reduced({max}, {-0.0, 0.0, -0.0}, dtype)));
  CHECK(std::signbit(reduced({min}, {0.0, -0.0, 0.0}, dtype)));
  CHECK(reduced({argmax}, {-1, -0.0, 0.0}, dtype) == 1);
  CHECK(reduced({argmin}, {1, 0.0, -0.0}, dtype) == 1);
}

TEST_CASE("special values give what NumPy gives", "[reduce]") {
  CHECK(reduced({argmin}, {-inf, -nan, nan}) == 1);
  CHECK(reduced({argmax}, {-inf, -inf}) == 0);
  CHECK(reduced({argmax}, {-0x1p63, -0x1p63}, Dtype::int64) == 0);
  CHECK(reduced({max}, {0x1p63, 1}, Dtype::uint64) == 0x1p63);
  CHECK(std::isnan(reduced({min, true}, {nan, nan})));
  CHECK(reduced({sum}, {1e308, 1e308, 1}) == inf);
  CHECK(reduced({sum}, {3e38, 3e38, -3e38}, Dtype::float32) == double{3e38F});
  CHECK(reduced({var}, {1e200, -1e200}) == inf);
  CHECK(reduced({var}, {1e200, 1e200}) == 0);
  CHECK(std::isnan(reduced({var}, {1, inf})));
  CHECK(reduced({var, false, 3}, {1, 2}) == inf);
  CHECK(std::isnan(reduced({var, true, 3}, {1, 2})));
  CHECK(std::signbit(scanned(sum, {-0.0, -0.0})[1]));
  CHECK(scanned(sum, {1, inf, 1})[2] == inf);
}

TEST_CASE("a product leaves the range only if its result does", "[reduce]") {
  const Dtype dtype = GENERATE(Dtype::float64, Dtype::complex128);
  CAPTURE(dtype);
  std::vector<double> counting(1000);
  std::vector<double> alternating(1001);
  for (int i = 0; i < std::ssize(counting); ++i) counting[i] = i;
  for (int i = 0; i < std::ssize(alternating); ++i) alternating[i] = i % 2 ? 0x1p900 : -0x1p-900;
  test::for_each_simd_target([&] {
    CHECK(reduced({prod}, counting, dtype) == 0);
    CHECK(reduced({prod}, alternating, dtype) == -0x1p-900);
    CHECK(reduced({prod}, {0x3p-1074, 0x1p1023, 0x1p51}, dtype) == 3);
    CHECK(reduced({prod}, {0x3p-1000, 0x1p-74}, dtype) == 0x3p-1074);
    CHECK(reduced({prod}, {1e-300, 1e-300, 1e-300}, dtype) == 0);
    CHECK(reduced({prod}, {1e300, -1e300, 1e300}, dtype) == -inf);
  });
}

TEST_CASE("sums and variances are accurate along either axis", "[reduce]") {
  const std::int64_t columns = GENERATE(1, 2, 70);
  CAPTURE(columns);
  test::for_each_simd_target([&] {
    std::vector<float> ones(4097, 1);
    ones[0] = 0x1p24F;
    CHECK(column_total(sum, ones, columns) == 0x1p24 + 4096);

    std::vector<double> cancelling(3000, 1);
    cancelling.front() = 1e30;
    cancelling.back() = -1e30;
    CHECK(column_total(sum, cancelling, columns) == 2998);
    CHECK(scanned(sum, cancelling).back() == 2998);

    std::vector<double> offset(3000);
    for (int i = 0; i < std::ssize(offset); ++i) offset[i] = 1e15 + i % 4;
    CHECK(std::abs(column_total(var, offset, columns) - 1.25) < 1e-13);
  });
}

}  // namespace
}  // namespace nxa
