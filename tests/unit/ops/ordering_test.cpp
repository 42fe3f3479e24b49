// Sorting, selection, counting and masks, against naive loops. Tiny blocks and budgets force runs,
// several levels of merging, and spills. tests/interop compares with NumPy and xarray.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "attributes/numbers.hpp"
#include "nxa/ops.hpp"
#include "support/expr.hpp"
#include "support/random.hpp"
#include "support/simd.hpp"

namespace nxa::test {
namespace {

using Exact = long double;  // Holds every int64.
using Exacts = std::vector<Exact>;

Exacts exact_values(const Expr& a, const Options& how = {}) {
  const auto widened = [](const auto& values) { return Exacts(values.begin(), values.end()); };
  if (a.dtype() == Dtype::int64) return widened(elements_of<std::int64_t>(evaluate(a, how)));
  if (a.dtype() == Dtype::uint64) return widened(elements_of<std::uint64_t>(evaluate(a, how)));
  return widened(as_doubles(evaluate(a, how)));
}

bool are_alike(const Exacts& a, const Exacts& b) {
  return std::ranges::equal(
      a, b, [](Exact x, Exact y) { return x == y || (std::isnan(x) && std::isnan(y)); });
}

/// Any bits, or a few values with many ties, both zeros, infinities and NaN.
Expr random_reals(Random& random, Dtype dtype, const Dims& shape) {
  if (bits_of(dtype) >= 8 && dtype != Dtype::boolean && random.one_in(2)) {
    return array_of(dtype, shape, random.elements(dtype, product(shape)));
  }
  const std::vector<double> few{1, 0.0, -0.0, 3, -2, 6, INFINITY, -INFINITY, NAN, -NAN};
  const std::int64_t kinds = random.integer(1, std::ssize(few));
  std::vector<double> values(product(shape));
  for (double& value : values) value = few[random.integer(0, kinds - 1)];
  return evaluate(cast(array_of(Dtype::float64, shape, values), dtype, Overflow::warn));
}

Dtype random_real_dtype(Random& random) {
  const Dtype dtype = random.choice(all_dtypes);
  return kind_of(dtype) == Kind::complex ? part_of(dtype) : dtype;
}

/// One axis is often far longer than the others.
Dims random_extents(Random& random) {
  Dims shape = random.shape(2, random.one_in(3) ? 12 : 3, random.one_in(12) ? 0 : 1);
  shape.insert(int(random.integer(0, shape.size())),
               random.integer(1, random.choice(std::array{5, 40, 700})));
  return shape;
}

Options random_options(Random& random) {
  return {.threads = int(random.integer(1, 3)),
          .memory = random.one_in(2) ? 1 : 0,
          .block_elements = random.choice(std::array{0, 0, 7, 60, 300})};
}

std::vector<Subscript> random_part(Random& random, const Dims& shape) {
  std::vector<Subscript> part;
  for (const std::int64_t extent : shape) {
    part.emplace_back(Range{random.integer(0, extent / 2), random.integer(extent / 2, extent),
                            random.integer(1, 3)});
  }
  return part;
}

/// Requires the values of `expected`, and those of a part of them alone.
void require_values(Random& random, const Expr& got, const Exacts& expected) {
  const Options how = random_options(random);
  CAPTURE(how.memory, how.block_elements);
  REQUIRE(are_alike(exact_values(got, how), expected));
  const std::vector<Subscript> part = random_part(random, got.shape());
  Exacts of_part;
  for (const Exact i : exact_values(subscript(reshape(arange(0, got.size()), got.shape()), part))) {
    of_part.push_back(expected[std::size_t(i)]);
  }
  REQUIRE(are_alike(exact_values(subscript(got, part), how), of_part));
}

bool comes_before(Exact a, Exact b) { return !std::isnan(a) && !(a >= b); }

/// `change` turns each row along `axis` into one of `count` values.
template <class Change>
Exacts row_by_row(const Expr& a, int axis, std::int64_t count, Change change) {
  const Exacts values = exact_values(a);
  const std::int64_t length = a.shape()[axis];
  const std::int64_t inner = product(Dims(a.shape().begin() + axis + 1, a.shape().end()));
  const std::int64_t outer = product(Dims(a.shape().begin(), a.shape().begin() + axis));
  Exacts results(outer * count * inner);
  for (std::int64_t i = 0; i < outer * inner; ++i) {
    Exacts row(length);
    for (std::int64_t k = 0; k < length; ++k) {
      row[k] = values[(i / inner * length + k) * inner + i % inner];
    }
    row = change(row);
    for (std::int64_t k = 0; k < count; ++k) {
      results[(i / inner * count + k) * inner + i % inner] = row[k];
    }
  }
  return results;
}

TEST_CASE("sort, topk and their indices agree with a stable sort") {
  const int seed = GENERATE(range(0, 250));
  Random random(seed);
  const Expr a = random_reals(random, random_real_dtype(random), random_extents(random));
  const auto axis = int(random.integer(0, a.rank() - 1));
  const bool descending = random.one_in(2);
  const std::int64_t length = a.shape()[axis];
  const bool whole = random.one_in(2);
  const std::int64_t k = whole ? length : random.integer(0, length / random.integer(1, 30));
  CAPTURE(seed, a.dtype(), a.shape(), axis, descending, k);
  const auto sorted = [&](bool gives_indices) {
    return row_by_row(a, axis, k, [&](const Exacts& row) {
      Exacts order(length);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, comes_before, [&](Exact i) {
        return row[std::size_t(i)] * (descending ? -1 : 1);
      });
      for (Exact& i : order) i = gives_indices ? i : row[std::size_t(i)];
      return order;
    });
  };
  const Exacts values = sorted(false);
  const Exacts indices = sorted(true);
  for_each_simd_target([&] {
    const SortOptions all{axis, descending};
    const TopkOptions top{axis, !descending};
    REQUIRE(sort(a, all).dtype() == a.dtype());
    require_values(random, whole ? sort(a, all) : topk(a, k, top), values);
    require_values(random, whole ? argsort(a, all) : argtopk(a, k, top), indices);
  });
}

Exact naive_quantile(Exacts row, double q, bool skips) {
  if (std::erase_if(row, [](Exact x) { return std::isnan(x); }) > 0 && !skips) row.clear();
  if (row.empty()) return NAN;
  std::ranges::sort(row);
  const double rank = q * double(row.size() - 1);
  const auto low = double(row[std::size_t(rank)]);
  const auto high = double(row[std::size_t(std::ceil(rank))]);
  const double share = rank - std::floor(rank);
  if (low == high) return low;
  if (std::isinf(high - low)) return low * (1 - share) + high * share;
  return share < 0.5 ? low + (high - low) * share : high - (high - low) * (1 - share);
}

TEST_CASE("quantiles agree with those of a sorted row") {
  const int seed = GENERATE(range(0, 200));
  Random random(seed);
  const Expr a = random_reals(random, random_real_dtype(random), random_extents(random));
  const auto axis = int(random.integer(0, a.rank() - 1));
  const bool skips = !random.one_in(3);
  std::vector<double> q(random.integer(1, 4));
  for (double& each : q) each = double(random.integer(0, 20)) / 20;
  CAPTURE(seed, a.dtype(), a.shape(), axis, skips, q);
  const Dtype dtype = mean(a).dtype();
  Exacts expected;
  for (const double each : q) {
    const auto of_row = [&](const Exacts& row) { return Exacts{naive_quantile(row, each, skips)}; };
    for (const Exact value : row_by_row(a, axis, 1, of_row)) {
      expected.push_back(dtype == Dtype::float32 ? float(value) : value);
    }
  }
  for_each_simd_target([&] {
    const Expr got = quantiles(a, q, {.axes = Dims{axis}, .skipna = skips});
    REQUIRE(got.dtype() == dtype);
    require_values(random, got, expected);
  });
  const Exact middle = naive_quantile(exact_values(a), 0.5, skips);
  require_values(random, median(a, {.skipna = skips}),
                 {dtype == Dtype::float32 ? float(middle) : middle});
}

TEST_CASE("masks select what a loop does") {
  const int seed = GENERATE(range(0, 200));
  Random random(seed);
  const Expr a = random_reals(random, random_real_dtype(random), random_extents(random));
  const auto axis = int(random.integer(0, a.rank() - 1));
  const Dims covered(a.shape().begin() + axis, a.shape().begin() + random.integer(axis, a.rank()));
  const double share = random.choice(std::array{0.0, 0.01, 0.5, 0.97, 1.0});
  const Expr mask =
      cast(uniform(covered, seed) < share, random.one_in(4) ? Dtype::bit : Dtype::boolean);
  CAPTURE(seed, a.dtype(), a.shape(), axis, covered, share);
  const Exacts values = exact_values(a);
  const Exacts truth = exact_values(mask);
  const std::int64_t inner =
      product(Dims(a.shape().begin() + axis + covered.size(), a.shape().end()));
  Exacts chosen;
  Exacts replaced = values;
  for (std::int64_t i = 0; i < a.size(); ++i) {
    if (truth[i / inner % truth.size()] == 0) continue;
    chosen.push_back(std::exchange(replaced[i], 1));
  }
  require_values(random, compress(a, mask, axis, random_options(random)), chosen);
  require_values(random, assign_where(a, mask, true, axis), replaced);

  Exacts indices;
  for (std::int64_t i = 0; i < a.size(); ++i) {
    if (values[i] != 0) std::ranges::copy(unravel(i, a.shape()), std::back_inserter(indices));
  }
  require_values(random, argwhere(a, random_options(random)), indices);
}

TEST_CASE("unique, searchsorted and bincount agree with loops") {
  const int seed = GENERATE(range(0, 150));
  Random random(seed);
  const Expr a = random_reals(random, random_real_dtype(random), random_extents(random));
  CAPTURE(seed, a.dtype(), a.shape());
  Exacts sorted = exact_values(a);
  std::ranges::sort(sorted, comes_before);
  Exacts distinct = sorted;
  const auto ties = [](Exact x, Exact y) { return !comes_before(x, y); };
  distinct.erase(std::unique(distinct.begin(), distinct.end(), ties), distinct.end());
  require_values(random, unique(a, random_options(random)), distinct);

  // Long enough to be searched in parts, as it is not in memory.
  const std::int64_t copies = random.one_in(3) ? 40'000 / (a.size() + 1) + 1 : 1;
  const Expr values = random_reals(random, a.dtype(), random.shape(2, 9, 0));
  const bool right = random.one_in(2);
  Exacts places;
  for (const Exact value : exact_values(values)) {
    const auto equals = std::ranges::equal_range(sorted, value, comes_before);
    places.push_back(Exact(((right ? equals.end() : equals.begin()) - sorted.begin()) * copies));
  }
  const Expr table = repeat(evaluate(sort(flatten(a))), copies);
  require_values(random, searchsorted(table, values, right ? SearchSide::right : SearchSide::left),
                 places);

  const std::int64_t most = random.one_in(8) ? 140'000 : 9;
  const Expr numbers = cast(uniform(a.shape(), seed) * most, Dtype::int32);
  Exacts counts(3);
  for (const Exact number : exact_values(numbers)) {
    counts.resize(std::max(counts.size(), std::size_t(number) + 1));
    ++counts[std::size_t(number)];
  }
  REQUIRE(exact_values(bincount(numbers, 3), most > 9 ? Options() : random_options(random)) ==
          counts);
}

TEST_CASE("the edges of ordering") {
  check_results({
      {"[0.0, -0.0, 0.0] | argsort(descending=true)", "int64 [0, 1, 2]"},
      {"[0.0, -0.0] | sort", "float64 [-0.0, 0.0]"},
      {"[nan, -inf, 1] | topk(3)", "float64 [1.0, -inf, nan]"},
      {"zeros(0, 3) | argsort(0) | sum(0)", "int64 [0, 0, 0]"},
      {"[1, inf, inf] | quantile([0, 0.25, 1])", "float64 [1.0, inf, inf]"},
      {"[-1.5e308, 1.5e308] | median", "float64 0.0"},
      {"[true, false] | median", "float64 0.5"},
      {"zeros(0, 2) | quantile([0, 1], axis=0)", "float32 [[nan, nan], [nan, nan]]"},
      {"7 | median", "float64 7.0"},
      {"[[1, 9], [5, 3]] | quantile([1], axis=0, keepdims=true)", "float64 [[[5.0, 9.0]]]"},
      {"[1, 2, 9, 4] | median(by=[0, nan, 0, 0], keepdims=true)", "float64 [4.0, nan, 4.0, 4.0]"},
      {"[1, 2, 9, 4] | quantile([0, 1], by=[1, nan, 0, 1])", "float64 [[9.0, 1.0], [9.0, 4.0]]"},
      {"zeros(0) | median(every=2)", "float32 []"},
      {"[-0.0, nan, 0.0, nan] | unique | x + 0", "float64 [0.0, nan]"},
      {"[2 ** 53, 2 ** 53 + 1] | searchsorted(2 ** 53 + 1)", "int64 1"},
      {"[1, 2] | cast(u8) | searchsorted([-1, 1.5, 300])", "int64 [0, 1, 2]"},
      {"[] | searchsorted([1])", "int64 [0]"},
      {"[] | bincount(2)", "int64 [0, 0]"},
      {"[5, 5] | histogram(2)", "int64 [0, 2]"},
      {"[nan] | histogram(2)", "int64 [0, 0]"},
      {"[nan, -inf, 0, 1, 4, 5] | histogram([0, 1, 4])", "int64 [1, 2]"},
      {"[1, 2] | sort(abs) + argsort(flip)", "int64 [2, 2]"},
  });
  check_errors({
      {"[1j] | sort", "complex128 has no order"},
      {"1 | sort", "no axis"},
      {"[1] | sort(axis=None)", "constant integer"},
      {"[1, 2] | topk(3)", "k must be from 0 to 2"},
      {"[1, 2] | quantile(90)", "divide a percentile by 100"},
      {"[1, 2] | quantile(nan)", "from 0 to 1"},
      {"[1, 2] | quantile(0.5, 0)", "only q goes by position"},
      {"[2, 1] | searchsorted(1)", "not in rising order"},
      {"[nan, 1] | searchsorted(1)", "not in rising order"},
      {"[1, -4] | bincount", "there is -4"},
      {"[1.0] | bincount", "takes integers"},
      {"[1, inf] | histogram", "no finite range"},
      {"[1] | histogram(range=[2, 1])", "low end come first"},
      {"[1] | histogram([2, 1])", "must not fall"},
      {"[1] | histogram(0)", "bins"},
  });
}

TEST_CASE("the edges of masks, shifts and smooth reductions") {
  check_results({
      {"arange(24) | reshape(2, 3, 4) | x[1, ..., [true, false, false, true]]",
       "int64 [[12, 15], [16, 19], [20, 23]]"},
      {"arange(6) | reshape(2, 3) | x[None, [1], -1]", "int64 [[5]]"},
      {"[4, 9, 1] | x[argmax]", "int64 9"},
      {"[4, 9, 1] | x[[]]", "int64 []"},
      {"[[1, 2], [3, 4]] | axes(a, b) | x[b=[false, true], a=0]", "int64 [2]"},
      {"[[1, 2], [3, 4]] | axes(a, b) | x[sum(a) > 4]", "int64 [[2], [4]]"},
      {"[[1, 2], [3, 4]] | x[1, [true, false]] = 0", "int64 [[1, 2], [0, 4]]"},
      {"[[1, 2], [3, 4]] | x[::-1, [true, false]] = [[7], [8]]", "int64 [[8, 2], [7, 4]]"},
      {"[[1, 2], [3, 4]] | x[:, argmax(x[0])] = [7, 8]", "int64 [[1, 7], [3, 8]]"},
      {"[1, 2] | cast(u8) | x[x > 1] = x * 1.0 + [999, 5]", "uint8 [1, 7]"},
      {"[1, nan] | cast(e4m3) | nan_to_num(2)", "float8_e4m3fn [1.0, 2.0]"},
      {"[nan + 1j] | nan_to_num | imag", "float64 [1.0]"},
      {"[true, true, false] | diff", "bool [false, true]"},
      {"[[1, 2], [3, 4]] | roll(-5)", "int64 [[2, 3], [4, 1]]"},
      {"[1, 2] | repeat(0)", "int64 []"},
      {"3 | tile(2)", "int64 [3, 3]"},
      {"[3, 4] | x * 2.0 ** 700 | norm | x / 2.0 ** 700", "float64 5.0"},
      {"[3, 4] | x * 2.0 ** -1060 | norm | x / 2.0 ** -1060", "float64 5.0"},
      {"[3, 4] | cast(f32) | x * 2.0 ** 100 | norm | x / 2.0 ** 100", "float32 5.0"},
      {"[inf, 1] | norm", "float64 inf"},
      {"[1e300, nan] | norm", "float64 nan"},
      {"[3 + 4j, nan] | norm(skipna=true)", "float64 5.0"},
      {"[[-inf, -inf], [inf, 1], [nan, 1]] | logsumexp(1)", "float64 [-inf, inf, nan]"},
      {"zeros(0) | logsumexp", "float32 -inf"},
      {"[9, 9] | cast(f16) | softmax", "float16 [0.5, 0.5]"},
      {"[1, nan, nan] | count(every=2)", "int64 [1, 0]"},
  });
  check_errors({
      {"[1, 2] | x[[true]]", "a mask of shape [1] does not fit shape [2]"},
      {"[1, 2] | x[[0.5]]", "must be integers"},
      {"ones(2, 2) | x[[0], [1]]", "only one may be an array"},
      {"[1, 2] | x[(x > 1) | (x < 0)]", "write 'or'"},
      {"[1, 2] | cast(u8) | x[x > 1] = 300", "300"},
      {"[1, 2] | x[x > 1] = ones(2, 2)", "does not broadcast"},
      {"[1, 2] | repeat(-1)", "below 0"},
      {"[1] | asinh", "write log(x + hypot(x, 1))"},
      {"[1] | cov", "does not have it"},
      {"[1] | arcsin", "did you mean 'asin'"},
      {"[1] | isel(time=0)", "write x[time=0"},
      {"[1] | fillna(0)", "write nan_to_num"},
      {"[1] | groupby(month)", "by=month"},
  });
}

}  // namespace
}  // namespace nxa::test
