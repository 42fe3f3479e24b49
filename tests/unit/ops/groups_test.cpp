// Reductions by groups and with weights. tests/interop compares their labels with xarray's.
#include <algorithm>
#include <set>

#include "array/axes.hpp"
#include "attributes/numbers.hpp"
#include "nxa/ops.hpp"
#include "support/catch.hpp"
#include "support/expr.hpp"
#include "support/random.hpp"

namespace nxa::test {
namespace {

using Reduce = Expr (*)(const Expr&, const ReduceOptions&);

Expr list_of(const std::vector<std::int64_t>& numbers) {
  return array_of(Dtype::int64, {std::ssize(numbers)}, numbers);
}

/// Reduces each group by itself.
Expr group_by_group(Reduce reduce, const Expr& a, int axis,
                    const std::vector<std::int64_t>& labels) {
  std::vector<Expr> results;
  for (const std::int64_t label : std::set(labels.begin(), labels.end())) {
    std::vector<std::int64_t> members;
    for (std::int64_t i = 0; i < std::ssize(labels); ++i) {
      if (labels[i] == label) members.push_back(i);
    }
    results.push_back(
        reduce(take(a, list_of(members), axis), {.axes = Dims{axis}, .keepdims = true}));
  }
  return evaluate(cat(results, axis));
}

TEST_CASE("groups are reduced as each would be alone, at any block size") {
  const int seed = GENERATE(range(0, 300));
  Random random(seed);
  const auto below = [&](std::int64_t limit) { return std::int64_t(random.bits() % limit); };
  Dims shape;
  for (std::int64_t rank = 1 + below(3); rank > 0; --rank)
    shape.push_back(1 + below(rank > 1 ? 9 : 40));
  const Expr a = evaluate(cast(normal(shape, seed) * 1000, Dtype::int32));
  std::vector<std::string> names{"a", "b", "c"};
  names.resize(a.rank());
  const Reduce reduce = std::array<Reduce, 2>{sum, max}[below(2)];

  const auto axis = int(below(a.rank()));
  Dims whole;
  for (const std::int64_t other : other_axes(a.rank(), {axis})) {
    if (below(2) == 0) whole.push_back(other);
  }
  ReduceOptions options{.axes = whole};
  options.axes->push_back(axis);
  Expr expected = a;
  const std::int64_t length = 1 + below(7);
  const auto labels_by = [&](std::int64_t along, auto label) {
    std::vector<std::int64_t> labels(shape[along]);
    for (std::int64_t i = 0; i < shape[along]; ++i) labels[i] = label(i);
    return labels;
  };
  if (seed % 4 == 0) {
    options.every = length;
    for (const std::int64_t along : *options.axes) {
      const auto runs = labels_by(along, [&](std::int64_t i) { return i / length; });
      expected = group_by_group(reduce, expected, int(along), runs);
    }
  } else {
    auto labels =
        labels_by(axis, [&](std::int64_t i) { return seed % 4 == 1 ? i % length : below(length); });
    if (seed % 4 == 2) std::ranges::sort(labels);
    options.by = name_axes(list_of(labels), {names[axis]});
    expected = reduce(group_by_group(reduce, a, axis, labels), {.axes = whole});
  }

  const Expr result = reduce(name_axes(a, names), options);
  REQUIRE(result.shape() == expected.shape());
  std::vector<Subscript> part;
  for (const std::int64_t extent : result.shape()) {
    part.emplace_back(Range{.start = below(extent), .step = 1 + below(3)});
  }
  for (const std::int64_t block : {0, 1, 5, 37}) {
    CAPTURE(seed, block);
    const Options how{.threads = 3, .block_elements = block};
    REQUIRE(values_of(evaluate(result, how)) == values_of(expected));
    REQUIRE(values_of(evaluate(subscript(result, part), how)) ==
            values_of(subscript(expected, part)));
  }
}

TEST_CASE("the edges of groups") {
  check_results({
      {"[1, 2, 3, 4] | sum(by=[0.0, nan, -0.0, -inf])", "int64 [4, 4]"},
      {"[1, 2, 3] | mean(by=[0, nan, 0], keepdims=true)", "float64 [2.0, nan, 2.0]"},
      {"[1, 2] | sum(by=[nan, nan])", "int64 []"},
      {"[1, 2] | sum(by=[2 ** 53 + 1, 2 ** 53])", "int64 [2, 1]"},
      {"[1, 2] | sum(by=([-1, 1] | cast(u64, overflow=wrap)))", "int64 [2, 1]"},
      {"[1, 2, 3] | max(by=x > 1)", "int64 [1, 3]"},
      {"[1, 2, 3] | sum(every=2, keepdims=true)", "int64 [3, 3, 3]"},
      {"[1, 2, 3] | prod(every=2 ** 62)", "int64 [6]"},
      {"[1, nan, nan, nan] | max(every=2, skipna=true)", "float64 [1.0, nan]"},
      {"[1, 3, 5] | var(every=2, ddof=1)", "float64 [2.0, nan]"},
      {"[0, 0, 0, 1] | any(every=2)", "bool [false, true]"},
      {"zeros(0) | max(every=2)", "float32 []"},
      {"zeros(3, 0) | sum(by=[1, 0, 1])", "float32 [0.0, 0.0]"},
      {"arange(2 ** 40) | sum(every=2) | x[-1]", "int64 2199023255549"},
  });
  check_errors({
      {"[1, 2] | sum(by=[1, 2, 3])", "by has 3 labels"},
      {"ones(2, 2) | sum(by=[1, 2])", "fit each of the axes [0, 1]"},
      {"ones(2, 2) | sum(by=x)", "have one axis"},
      {"[1, 2] | sum(by=month)", "axis 0 has no coordinate"},
      {"[1, 2] | sum(by=\"week\")", "by takes year"},
      {"[1, 2] | sum(by=[1, 2], every=2)", "not both"},
      {"[1, 2] | sum(every=0)", "at least 1"},
      {"[1, 2] | sum(every=[1, 2])", "use by"},
      {"ones(2, 2) | axes(group, b) | sum(1, by=[1, 2])", "second axis named 'group'"},
  });
}

TEST_CASE("weights") {
  check_results({
      {"full(2, value=100, dtype=int8) | sum(weights=x)", "int64 20000"},
      {"[[1, 2], [3, 4]] | sum(0, weights=[10, 1])", "int64 [13, 24]"},
      {"[[1, 2], [3, 4]] | sum(weights=[10, 1])", "int64 46"},
      {"ones(2, dtype=bf16) | mean(weights=[0.1, 0.3])", "float32 1.0"},
      {"[1, nan, 3] | mean(weights=[1, 9, 3], skipna=true)", "float64 2.5"},
      {"[1, nan, 3] | var(weights=[1, 0, 3])", "float64 nan"},
      {"[1, 2] | mean(weights=[1, -1])", "float64 nan"},
      {"[1, 2] | var(weights=[0, 0])", "float64 nan"},
      {"[1, 5] | x + 1e15 | var(weights=[3, 1], ddof=1)", "float64 4.0"},
      {"[1e30, 1, 3] | std(weights=[0, 1, 1])", "float64 1.0"},
      {"[0, 6 + 8j] | std(weights=[2, 2])", "float64 5.0"},
      {"arange(64) | reshape(2, 32) | mean(weights=[[3], [1]])", "float64 23.5"},
      {"arange(64) | reshape(2, 32) | where(x < 16, nan, x) | mean(weights=[[2], [1]], "
       "skipna=true)",
       "float64 35.5"},
      {"[1, 5, 7] | mean(every=2, weights=[3, 1, 2])", "float64 [2.0, 7.0]"},
  });
  check_errors({
      {"[1, 2] | mean(weights=[1, 2, 3])", "do not broadcast"},
      {"[1, 2] | mean(weights=[1, nan])", "missing or NaN"},
      {"[1, 2] | mean(weights=[1, 1j])", "must be real"},
      {"[1, 2] | axes(a) | mean(weights=(ones(3) | axes(b)))", "an axis that it lacks"},
  });
  CHECK_THROWS_AS(max(ones({2}), {.weights = ones({2})}), Error);
  CHECK_THROWS_AS(argmax(ones({2}), {.every = 2}), Error);
}

}  // namespace
}  // namespace nxa::test
