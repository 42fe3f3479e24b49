// Assembly, indexing and patches.
#include "nxa/ops.hpp"
#include "support/catch.hpp"
#include "support/expr.hpp"
#include "support/random.hpp"

namespace nxa::test {
namespace {

/// Small integers that follow no pattern that a wrong index could match.
Expr scrambled(const Dims& shape, std::int64_t seed) {
  const Expr numbers = reshape(arange(seed, seed + product(shape)), shape);
  return numbers * numbers * 7919 % 1009 - 500;
}

TEST_CASE("assignment casts and broadcasts its value") {
  check_results({
      {"arange(5) | x[::-2] = [7, 8, 9]", "int64 [9, 1, 8, 3, 7]"},
      {"arange(3) | x[1] = 2.9", "int64 [0, 2, 2]"},
      {"arange(3) | x[:] = [[[4]]]", "int64 [4, 4, 4]"},
      {"arange(3) | x[2:1] = 5", "int64 [0, 1, 2]"},
      {"zeros(2, 2, dtype=int4) | x[None, ..., 0] = [-8, 7]", "int4 [[-8, 0], [7, 0]]"},
      {"zeros([]) | x[...] = 3", "float32 3.0"},
  });
  check_errors({
      {"zeros(2, dtype=uint8) | x[0] = 300", "300 does not fit uint8"},
      {"arange(6) | x[:4] = [1, 2, 3]", "shape [3] does not broadcast to [4]"},
      {"arange(6) | x[6] = 0", "has no index 6"},
      {"arange(6) | x[0] + 1 = 0", "only x[...] and .name can be assigned to"},
  });
}

TEST_CASE("joining promotes, and keeps a dtype that all share") {
  check_results({
      {"ones(1, dtype=fp4) | cat(x, [3], x)", "float4_e2m1fn [1.0, 3.0, 1.0]"},
      {"ones(1, dtype=fp4) | cat(x, cast(f16))", "float32 [1.0, 1.0]"},
      {"ones(1, dtype=u8) | cat(x, cast(i8), [])", "float64 [1.0, 1.0]"},
      {"ones(1, dtype=u8) | cat(x, [])", "uint8 [1]"},
      {"ones(1, dtype=u8) | cat(x, [0.5])", "float64 [1.0, 0.5]"},
      {"arange(2) | cast(bit) | stack(x, not x, axis=-1)", "bit [[false, true], [true, false]]"},
      {"arange(3) | cast(i8) | [[min, 5], [0, max]] | x[0]", "int8 [0, 5]"},
      {"arange(3) | cast(i8) | [min, 5, max]", "int8 [0, 5, 2]"},
      {"zeros(0, 2) | pad([[1, 0], [0, 1]], value=2)", "float32 [[2.0, 2.0, 2.0]]"},
      {"arange(3) | pad(1, value=max)", "int64 [2, 0, 1, 2, 2]"},
  });
  check_errors({
      {"zeros(2, 3) | cat(x, transpose)", "array 2 has shape [3, 2] and the first [2, 3]"},
      {"zeros(2, 3) | cat(x, x, 1)", "axis=N"},
      {"zeros(2, 3) | cat([x, x])", "without brackets"},
      {"zeros(2, 3) | stack(x, x[0])", "array 2 has shape [3]"},
      {"zeros(2, 3) | pad([1, 2])", "[[1, 2]]"},
      {"zeros(2, 3) | pad(1, 2)", "[[1, 2]]"},
      {"zeros(2, 3) | pad([[1, 2]])", "got 1 [before, after] pairs, but shape [2, 3] needs 2"},
      {"zeros(2, 3) | pad(-1)", "a margin of -1"},
      {"zeros(2, 3) | pad(2 ** 52)", "2^53"},
  });
}

TEST_CASE("a cast that an operation implies may not lose range") {
  test::check_errors({
      {"zeros(2, dtype=uint8) | x[0] = full([], value=300)", "300 does not fit uint8"},
      {"zeros(1, dtype=fp4) | scatter(zeros(100, dtype=u8), 1, mode=add)", "100.0 does not fit"},
      {"1 | cast(f16) | x * 1e5", "100000.0 does not fit float16"},
      {"[0, 9] | cast(u8) | clip(300, 400)", "300 does not fit uint8"},
      {"full(1, value=1e9, dtype=f16)", "does not fit float16"},
  });
}

TEST_CASE("indices are of any integer dtype, and are checked") {
  check_results({
      {"arange(5) * 2 | take(3)", "int64 6"},
      {"arange(5) * 2 | take([])", "int64 []"},
      {"arange(5) * 2 | take([[-1], [1]] | cast(int4))", "int64 [[8], [2]]"},
      {"arange(5) | cast(c64) | take([4] | cast(u64))", "complex64 [4.0+0.0j]"},
      {"arange(6) | reshape(2, 3) | gather([[1, 0], [0, 0], [1, 1]])",
       "int64 [[3, 1], [0, 1], [3, 4]]"},
      {"zeros(2, 2, dtype=uint4) | scatter([[1], [1]], 9, mode=add)", "uint4 [[0, 0], [2, 0]]"},
      {"zeros(2, dtype=i8) | scatter([1, 1, -1], [1, 2, 3])", "int8 [0, 3]"},
      {"zeros(2, dtype=bool) | scatter(zeros(256, dtype=u8), true, mode=add)",
       "bool [true, false]"},
      {"zeros(1, dtype=bf16) | scatter(zeros(1024, dtype=u8), 1, mode=add)", "bfloat16 [1024.0]"},
  });
  check_errors({
      {"arange(5) | take([5])", "index 5 is out of range for axis 0 of extent 5; use -5 to 4"},
      {"arange(5) | take(x - 6)", "take: index -6 is out of range"},
      {"arange(5) | gather(x - 1 | bitcast(u64))", "index 18446744073709551615 is out of range"},
      {"arange(5) | scatter(x, x + 1, 0)", "scatter: index 5 is out of range"},
      {"arange(5) | take(x > 2)", "must be integers, not bool"},
      {"zeros(0) | take(arange(1))", "axis 0 is empty"},
      {"zeros(2, 3) | gather([0])", "need as many axes as shape [2, 3]"},
      {"zeros(2, 1) | gather([[0, 0]])", "longer than shape [2, 1] on axis 1"},
      {"zeros(3) | scatter([0], 1, mode=max)", "use set or add"},
  });
}

TEST_CASE("indices far apart in an array larger than the budget give the same elements") {
  const std::int64_t columns = GENERATE(1, 3, 300);
  const std::int64_t rows = 300'000 / columns;
  const Expr a = reshape(arange(0, rows * columns), {rows, columns});
  const Expr own_column = arange(0, columns);
  const Expr order = arange(0, rows) * 7919 % rows;
  const Expr each = (unsqueeze(order, {1}) + own_column) % rows;
  const auto holds = [](const Expr& claim) {
    return values_of(evaluate(all(claim), {.memory = 256 << 10})) == "true";
  };
  CHECK(holds(take(a, order) == unsqueeze(order, {1}) * columns + own_column));
  CHECK(holds(gather(a, each) == each * columns + own_column));
  CHECK(holds(scatter(a, each, each) == unsqueeze(arange(0, rows), {1})));
  CHECK(holds(scatter(-a, each, each * columns + own_column, {.add = true}) == 0));
}

TEST_CASE("fold is the adjoint of unfold") {
  const int seed = GENERATE(range(0, 60));
  Random random(seed);
  Dims shape = random.shape(1, 3);
  shape.push_back(random.integer(1, 3));
  Dims size;
  Dims spatial;
  PatchOptions options{.step = {}, .dilation = {}};
  for (auto axes = random.integer(1, 3); axes > 0; --axes) {
    size.push_back(random.integer(1, 3));
    options.step.push_back(random.integer(1, 3));
    options.dilation.push_back(random.integer(1, 2));
    options.pad.push_back({random.integer(0, 2), random.integer(0, 2)});
    spatial.push_back(random.integer(5, 8));
    shape.push_back(spatial.back());
  }
  const Expr image = scrambled(shape, seed);
  const Expr columns = unfold(image, size, options);
  const Expr weights = scrambled(columns.shape(), seed + 100);
  CHECK(values_of(sum(columns * weights)) ==
        values_of(sum(image * fold(weights, size, spatial, options))));
}

TEST_CASE("a convolution from unfold and matmul equals a direct one") {
  const Expr images = scrambled({2, 3, 9, 8}, 1);
  const Expr filters = scrambled({4, 3, 3, 2}, 2);
  const Expr columns = unfold(images, {3, 2}, {.step = {2, 1}, .dilation = {1, 3}});
  const Expr convolved = reshape(matmul(reshape(filters, {4, -1}), columns), {2, 4, 4, 5});

  const auto numbers = [](const Expr& expr) {
    std::vector<std::int64_t> values(expr.size());
    const Buffer buffer = Buffer::wrap(std::as_writable_bytes(std::span(values)));
    evaluate(expr, Array(Dtype::int64, Layout(expr.shape()), buffer));
    return values;
  };
  const std::vector<std::int64_t> pixels = numbers(images);
  const std::vector<std::int64_t> weights = numbers(filters);
  std::vector<std::int64_t> direct;
  for_each_index(convolved.shape(), [&](const Dims& out) {
    std::int64_t& total = direct.emplace_back();
    for_each_index({3, 3, 2}, [&](const Dims& k) {
      const Dims pixel{out[0], k[0], 2 * out[2] + k[1], out[3] + 3 * k[2]};
      total += pixels[dot(pixel, c_strides(images.shape()))] *
               weights[dot({out[1], k[0], k[1], k[2]}, c_strides(filters.shape()))];
    });
  });
  CHECK(numbers(convolved) == direct);
}

TEST_CASE("patches must fit") {
  check_results({
      {"[[[1, 2], [3, 4]]] | unfold(2, 1, pad=[[1, 0], [0, 0]])",
       "int64 [[0, 0, 1, 2], [1, 2, 3, 4]]"},
      {"ones(2, 2, dtype=bool) | fold(2, output=[3])", "int64 [[1, 2, 1]]"},
      {"ones(2, 2, dtype=fp8) | fold(2, output=3)", "float32 [[1.0, 2.0, 1.0]]"},
      {"ones(600, 3) | fold(600, output=[1000], step=200) | x[0, 100::200]",
       "float32 [1.0, 2.0, 3.0, 2.0, 1.0]"},
  });
  check_errors({
      {"zeros(5) | unfold(2)", "needs a channel axis"},
      {"zeros(1, 5) | unfold(6)", "no patch of size [6]"},
      {"zeros(1, 5) | unfold(2, step=0)", "step is [0]"},
      {"zeros(3, 4) | fold(2, output=[5])", "ends [channels * 2, 4], not [3, 4]"},
      {"zeros(2, 4) | fold(2, output=[5, 1])", "needs 1 extents"},
  });
}

}  // namespace
}  // namespace nxa::test
