// Views, reductions, sources, and expressions over arrays.
#include <numeric>
#include <vector>

#include "array/axes.hpp"
#include "nxa/ops.hpp"
#include "nxa/pipeline.hpp"
#include "ops/state.hpp"
#include "support/catch.hpp"
#include "support/expr.hpp"

namespace nxa::test {
namespace {

Array over(std::vector<std::int32_t>& values, const Layout& layout) {
  return {Dtype::int32, layout, Buffer::wrap(std::as_writable_bytes(std::span(values)))};
}

/// Element `p` of its sequence is `p`.
class Counting : public FlatSource {
 public:
  explicit Counting(const Layout& layout) : FlatSource({"counting", Dtype::int32, layout}) {}

  void read_run(std::int64_t position, std::int64_t count, std::byte* to) override {
    auto* values = reinterpret_cast<std::int32_t*>(to);
    std::iota(values, values + count, static_cast<std::int32_t>(position));
  }
};

TEST_CASE("an expression reads its arrays when it is evaluated") {
  std::vector<std::int32_t> values{1, 2, 3, 4};
  const Array a = over(values, Layout({2, 2}));
  const Expr result = transpose(a) * 10 + a;
  values[0] = 5;
  CHECK(described(result) == "int32 [[55, 32], [23, 44]]");
  CHECK(described(sum(a, {.axes = Dims{-1}, .keepdims = true})) == "int64 [[7], [7]]");
  CHECK(described(subscript(a, {Range{.step = -1}, 0})) == "int32 [3, 5]");

  std::vector<std::int32_t> spaced(8, -1);
  evaluate(result, over(spaced, Layout({2, 2}, {2, 4})));
  CHECK(spaced == std::vector<std::int32_t>{55, -1, 23, -1, 32, -1, 44, -1});
  CHECK_THROWS_AS(evaluate(result, a), Refused);
  CHECK_THROWS_AS(evaluate(result, Array(Dtype::int64, {2, 2})), Refused);
  CHECK_THROWS_AS(evaluate(result, Array(Dtype::int32, {4})), Refused);
}

TEST_CASE("a range takes the indices that Python's does") {
  std::vector<std::optional<std::int64_t>> bounds{std::nullopt, INT64_MIN, INT64_MAX};
  for (std::int64_t bound = -5; bound <= 5; ++bound) bounds.emplace_back(bound);
  for (const std::int64_t extent : {0, 1, 4}) {
    const Expr a = zeros({extent});
    const auto counted = [&](std::int64_t bound) { return bound < 0 ? bound + extent : bound; };
    for_each_index({std::ssize(bounds), std::ssize(bounds), 6}, [&](const Dims& at) {
      const Range range{bounds[at[0]], bounds[at[1]], Dims{INT64_MIN, -2, -1, 1, 3, 9}[at[2]]};
      const std::int64_t way = range.step > 0 ? 1 : -1;
      Dims passed;
      for (std::int64_t i = way > 0 ? 0 : extent - 1; i >= 0 && i < extent; i += way) {
        const auto has_reached = [&](std::int64_t bound) {
          return way > 0 ? i >= counted(bound) : i <= counted(bound);
        };
        if (range.stop && has_reached(*range.stop)) break;
        if (!range.start || has_reached(*range.start)) passed.push_back(i);
      }
      Dims expected;
      for (int k = 0; k < passed.size(); ++k) {
        if (k % range.step == 0) expected.push_back(passed[k]);
      }
      const Layout layout = layout_of(subscript(a, {range}));
      Dims taken;
      for (std::int64_t k = 0; k < layout.size(); ++k) taken.push_back(layout.position({k}));
      CAPTURE(extent, at);
      CHECK(taken == expected);
    });
  }
}

TEST_CASE("views") {
  check_results({
      {"arange(12) | reshape(2, 3, 2) | x[..., None, 1][1]", "int64 [[7], [9], [11]]"},
      {"arange(12) | reshape(2, 3, 2) | x[-1, ..., ::-1][None:2]", "int64 [[7, 6], [9, 8]]"},
      {"5 | x[None, ...]", "int64 [5]"},
      {"[[5]] | reshape([])", "int64 5"},
      {"zeros(0, 3) | reshape(3, -1)", "float32 [[], [], []]"},
      {"[[1, 2], [3, 4]] | transpose | flatten", "int64 [1, 3, 2, 4]"},
      {"[[1, 2], [3, 4]] | permute(-1, 0) | flip", "int64 [[4, 2], [3, 1]]"},
      {"[[[1], [2]]] | squeeze(-1)", "int64 [[1, 2]]"},
      {"[1, 2] | unsqueeze(-1, 0)", "int64 [[[1], [2]]]"},
      {"arange(6) | window(2, step=3, dilation=2)", "int64 [[0, 2], [3, 5]]"},
      {"arange(6) | reshape(2, 3) | window(2, 2) | sum(-2, -1)", "int64 [[8, 12]]"},
      {"arange(6) | reshape(3, 2) | window(3, axis=-2)", "int64 [[[0, 2, 4], [1, 3, 5]]]"},
      {"arange(2) | window(3)", "int64 []"},
      {"0x21 | cast(u8) | bitcast(uint4)", "uint4 [1, 2]"},
      {"[[1, 2], [3, 4]] | cast(u8) | transpose | bitcast(u16)", "uint16 [769, 1026]"},
      {"[1 + 2j, 3 + 4j] | cast(c64) | flip | imag", "float32 [4.0, 2.0]"},
      {"[1, 2] | cast(e5m2) | imag", "float8_e5m2 [0.0, 0.0]"},
  });
  check_errors({
      {"zeros(3) | x[3]", "axis 0 of shape [3] has no index 3; use -3 to 2"},
      {"zeros(3) | x[0, :]", "got 2 indices, but shape [3] has only 1"},
      {"zeros(3) | x[::0]", "step on axis 0 is 0"},
      {"zeros(3) | x[..., ...]", "only once"},
      {"zeros(6) | reshape(4, -1)", "has 6 elements, but [4, -1] needs a multiple of 4"},
      {"zeros(6) | reshape(-1, -1)", "only one extent"},
      {"zeros(6) | reshape(-2, -3)", "negative extent"},
      {"zeros(0) | reshape(0, -1)", "ambiguous"},
      {"zeros(2, 3) | permute(0, -2)", "axis 0 is repeated"},
      {"zeros(2, 3, 4) | permute(1, 0)", "got 2 axes, but shape [2, 3, 4] needs 3"},
      {"zeros(2, 3) | squeeze(1)", "has extent 3, not 1"},
      {"zeros(2) | unsqueeze(2)", "a result of rank 2 has no axis 2"},
      {"zeros(4) | window(2, 2)", "more axes than shape [4]"},
      {"zeros(4, 4) | window(2, 2, axis=[1, 0])", "must increase"},
      {"zeros(4, 4) | window(2, step=[1, 1])", "got 2 values for step"},
      {"zeros(3) | bitcast(f64)", "last axis of extent 2"},
      {"zeros(3) | cast(i8, overflow=wrap)", "integer to integer"},
      {"zeros(3) | to(cuda:99)", "to: there is no device 'cuda:99'"},
  });
}

TEST_CASE("rearrange") {
  const auto check = [](const std::string& arguments, const std::string& moves) {
    const Expr x = reshape(arange(0, 24), {2, 3, 4});
    CAPTURE(arguments);
    CHECK(values_of(Pipeline("rearrange(" + arguments + ")").apply(x)) ==
          values_of(Pipeline(moves).apply(x)));
  };
  check("'a b c -> c a b'", "permute(2, 0, 1)");
  check("'a b c->(c a)b'", "permute(2, 0, 1) | reshape(8, 3)");
  check("'n b (a c) -> a n 1 b () c', a=2",
        "reshape(2, 3, 2, 2) | permute(2, 0, 1, 3) | unsqueeze(2, 4)");
  check("'... c -> c ...'", "permute(2, 0, 1)");
  check("'... c -> (c ...)'", "permute(2, 0, 1) | flatten");
  check("'a ... b c -> a (...) b c'", "unsqueeze(1)");
  check_errors({
      {"zeros(6) | rearrange('a')", "needs a '->'"},
      {"zeros(6) | rearrange('a b -> a b')", "2 axes on the left, but shape [6] has 1"},
      {"zeros(6) | rearrange('a -> b')", "'b' stands only on the right"},
      {"zeros(6) | rearrange('a -> ')", "'a' stands only on the left"},
      {"zeros(6) | rearrange('a -> a a')", "'a' stands twice"},
      {"zeros(6) | rearrange('(a b) -> a b')", "both unknown"},
      {"zeros(6) | rearrange('(a b) -> a b', b=4)", "needs a multiple of 4"},
      {"zeros(6) | rearrange('(a b) -> a b', b=0)", "needs a multiple of 0"},
      {"zeros(6) | rearrange('a -> a', c=4)", "no axis 'c'"},
      {"zeros(6) | rearrange('1 -> 1')", "has extent 6, but the pattern needs 1"},
      {"zeros(6) | rearrange('(a 2) -> a')", "'2' is not a name"},
      {"zeros(6) | rearrange('((a)) -> a')", "do not nest"},
      {"zeros(6) | rearrange('(...) -> ...')", "cannot be in parentheses"},
  });
}

TEST_CASE("the layout finds an expression's elements in its storage") {
  const Layout layout({2, 3, 4}, {-40, 2, 8}, 42);
  std::vector<std::int32_t> values(layout.span().hi);
  std::iota(values.begin(), values.end(), 0);
  const Expr source = expr_of(std::make_shared<Counting>(layout));
  for (const Expr& x : {Expr(over(values, layout)), source, source + 1}) {
    for (const char* text :
         {"x", "transpose | x[::-2]", "window(2) | broadcast(2, 2, 3, 3, 2)", "flatten | x[3:]",
          "bitcast(u8) | x[1, ..., :2] | bitcast(u16)", "x[..., 2:] | bitcast(i64)", "x[:0]"}) {
      CAPTURE(text);
      const Expr view = Pipeline(text).apply(x);
      const Array storage = evaluate(ops::fresh(storage_of(view), ""));
      REQUIRE(storage.rank() == 1);
      CHECK(described(Array(storage.dtype(), layout_of(view), storage.buffer())) ==
            described(view));
    }
  }
}

TEST_CASE("reductions and scans") {
  check_results({
      {"[200, 200] | cast(u8) | sum", "uint64 400"},
      {"[true, true] | cumsum", "int64 [1, 2]"},
      {"[60000, 60000] | cast(f16) | sum", "float32 120000.0"},
      {"[1, 2] | cast(int4) | mean", "float64 1.5"},
      {"[1j, -1j] | var", "float64 1.0"},
      {"arange(8) | reshape(2, 2, 2) | sum(2, 0, keepdims=true)", "int64 [[[10], [18]]]"},
      {"[1, 2] | cast(i8) | sum([])", "int64 [1, 2]"},
      {"[1, 2] | sum(axis=None, skipna=true)", "int64 3"},
      {"[[1, 9], [nan, nan]] | argmax(keepdims=true)", "int64 [[2]]"},
      {"[[1, 2], [3, 4]] | cumprod", "int64 [1, 2, 6, 24]"},
      {"[[1, 2], [3, 4]] | cumsum(-2)", "int64 [[1, 2], [4, 6]]"},
      {"5 | cumsum", "int64 [5]"},
      {"5 | argmin", "int64 0"},
      {"zeros(0, 2) | prod(0)", "float32 [1.0, 1.0]"},
      {"zeros(0) | mean", "float32 nan"},
      {"zeros(0, 2) | max(1)", "float32 []"},
  });
  check_errors({
      {"zeros(0, 2) | max(0)", "axis 0 of shape [0, 2] is empty"},
      {"zeros(0) | argmin", "is empty"},
      {"1j | min", "complex128 has no order"},
      {"5 | sum(0)", "shape [] has no axis 0"},
      {"zeros(2, 2) | sum(1, -1)", "axis 1 is repeated"},
      {"zeros(2) | var(ddof=nan)", "finite"},
  });
  CHECK_ERROR(sum(1, {.ddof = 1}), "takes no ddof");
  CHECK_ERROR(argmax(zeros({2, 2}), {.axes = Dims{0, 1}}), "one axis or none");
}

TEST_CASE("sources") {
  for (const Dtype dtype : all_dtypes) {
    CAPTURE(dtype);
    CHECK(ones({3}, dtype).dtype() == dtype);
    CHECK(values_of(cast(ones({3}, dtype), Dtype::int8)) == "[1, 1, 1]");
    CHECK(values_of(cast(zeros({3}, dtype), Dtype::int8)) == "[0, 0, 0]");
  }
  check_results({
      {"full(2, 2, value=[1, 2.5])", "float64 [[1.0, 2.5], [1.0, 2.5]]"},
      {"full([], value=2 ** 64 - 1, dtype=u64)", "uint64 18446744073709551615"},
      {"arange(5, -2, -3)", "int64 [5, 2, -1]"},
      {"arange(3, 3)", "int64 []"},
      {"arange(-1.0)", "float64 []"},
      {"arange(stop=2, dtype=bf16)", "bfloat16 [0.0, 1.0]"},
      {"arange(1, 1.3, 0.1)", "float64 [1.0, 1.1, 1.2000000000000002, 1.3000000000000003]"},
      {"arange(2 ** 64 - 2, 2 ** 64, dtype=u64)",
       "uint64 [18446744073709551614, 18446744073709551615]"},
      {"arange(-2 ** 63, 2 ** 63, 2 ** 63)", "int64 [-9223372036854775808, 0]"},
      {"arange(2 ** 53) | x[-1]", "int64 9007199254740991"},
  });
  check_errors({
      {"zeros(-1)", "negative extent"},
      {"full(2, value=256, dtype=u8)", "256 does not fit uint8"},
      {"arange(257, dtype=u8)", "256 does not fit uint8"},
      {"arange(0, 5, 0)", "the step is 0"},
      {"arange(inf)", "stop must be one finite, real number"},
      {"arange(2 ** 100)", "2^53"},
      {"arange(1e300)", "2^53"},
  });
}

}  // namespace
}  // namespace nxa::test
