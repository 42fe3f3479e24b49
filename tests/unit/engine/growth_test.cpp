// Work grows no faster than the job needs, and the ways to that give the plain ways' values.
#include "engine/pieced_store.hpp"
#include "naive.hpp"
#include "small_graphs.hpp"

namespace nxa::test {
namespace {

NodePtr file_with(const Values& values) {
  return graph::load(std::make_shared<FakeFile>(values, Layout({std::ssize(values)}), false));
}

NodePtr smoothed(NodePtr x, int stages) {
  for (int stage = 0; stage < stages; ++stage) {
    const std::int64_t count = graph::shape_of(x)[0] - 1;
    x = add(graph::slice(x, {{0}, {count}, {1}}), graph::slice(x, {{1}, {count}, {1}}));
  }
  return x;
}

bool has_pass(const PlanSummary& plan, std::string_view purpose) {
  return std::ranges::any_of(plan.passes,
                             [&](auto& pass) { return pass.purpose.starts_with(purpose); });
}

}  // namespace

TEST_CASE("two inputs whose chunks cross are read about once, and one of them spilled") {
  const std::int64_t days = GENERATE(400, 4000, 8000);
  const Dims shape{days, 512, 256};
  const NodePtr both =
      add(absent_chunks(shape, {1, 512, 256}), absent_chunks(shape, {days, 16, 8}));
  const NodePtr result =
      GENERATE(true, false) ? both : graph::reduce(both, {ReduceOp::max}, {0, 1, 2});
  CAPTURE(days, graph::shape_of(result));
  const PlanSummary plan = summarize_plan(result, {.chunks = Dims::filled(result->rank(), 1)},
                                          {.memory = 64 * mebibyte});
  CHECK(plan.bytes_read <= 4 * product(shape) * 8);
}

TEST_CASE("rechunking between any extents reads a few times at most") {
  const int seed = GENERATE(range(0, 60));
  RandomGraph random(seed);
  const auto chunks = [&] {
    constexpr std::array primes{1, 3, 13, 31, 53, 101, 251, 509, 1013};
    Dims extents{1, 1, 1};
    while (product(extents) < 30'000 || product(extents) > 600'000) {
      for (std::int64_t& extent : extents) extent = primes[random.integer(0, 8)];
    }
    return extents;
  };
  const Dims shape{2003, 2011, 2017};
  const Dims from = chunks();
  const Dims to = chunks();
  const Options options{.memory = std::max(product(from), product(to)) * 8 << random.integer(3, 7)};
  CAPTURE(from, to, options.memory);
  const std::int64_t stored = Grid(shape, from).size() * product(from) * 8;
  CHECK(summarize_plan(absent_chunks(shape, from), {.chunks = to}, options).bytes_read <=
        5 * stored);
}

TEST_CASE("a spill in pieces gives back any box") {
  RandomGraph random(GENERATE(range(0, 100)));
  const Dims shape{random.integer(1, 20), random.integer(1, 20), random.integer(1, 20)};
  const KeptStore store = pieced_store(spill_store(Dtype::int64, {product(shape)}), shape,
                                       {random.part_of(shape), random.part_of(shape)});
  const NodePtr values = graph::load(file_of(shape));
  execute(values, *store.sink, {.threads = 2, .block_elements = 300});
  Box box = whole_box(shape);
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t start = random.integer(0, shape[axis] - 1);
    const std::int64_t step = random.integer(1, 4);
    box.set(axis, start, ceil_div(shape[axis] - start, step), step);
  }
  CHECK(run(graph::slice(store.node, box), {.block_elements = 50}) ==
        run(graph::slice(values, box), {}));
}

TEST_CASE("a scattered gather reads its operand once, at any size") {
  const std::int64_t count =
      GENERATE(as<std::int64_t>(), 160'000'000, 1'600'000'000, 16'000'000'000);
  const NodePtr x = absent_file({count});
  const PlanSummary plan =
      summarize_plan(graph::gather(x, x, {"", 0, count}), {}, {.memory = 1024 * mebibyte});
  CHECK(plan.bytes_read <= 5 * count * 8);
  CHECK(plan.peak_memory <= 1024 * mebibyte);
}

TEST_CASE("a swept gather picks the right items, from near and far") {
  const int seed = GENERATE(range(0, 60));
  RandomGraph random(seed);
  const int axis = int(random.integer(0, 1));
  const std::int64_t extent = random.integer(900, 3000);
  Dims shape = Dims::filled(2, random.integer(1, 3));
  shape[axis] = extent;
  Values indices(random.integer(900, 2000));
  for (std::int64_t i = 0; i < std::ssize(indices); ++i) {
    indices[i] = i / 300 % 2 == 0 ? random.integer(-extent, extent - 1) : i % extent;
  }
  const NodePtr all =
      graph::gather(graph::load(file_of(shape)), file_with(indices), {"", axis, extent});
  Box part = whole_box(all->shape());
  if (seed % 2 == 1) part.set(axis, 5, (std::ssize(indices) - 5) / 2, 2);
  Values want;
  for_each_index(part.count, [&](const Dims& index) {
    Dims at = part.part(index, part.count).start;
    at[axis] = (indices[at[axis]] + extent) % extent;
    want.push_back(dot(at, c_strides(shape)));
  });
  const Options options{.threads = 3, .memory = seed % 3 == 0 ? 1 : 0, .block_elements = 70};
  REQUIRE(has_pass(summarize_plan(graph::slice(all, part), {}, options), "pick from"));
  CHECK(run(graph::slice(all, part), options, {.sequential = seed % 4 == 0}) == want);
}

TEST_CASE("stages that each shift their input by one stream in a single pass") {
  const PlanSummary plan = summarize_plan(smoothed(absent_file({100'000'000}), 100), {}, {});
  CHECK(plan.passes.size() == 1);
  CHECK(plan.bytes_read < 2.5 * 800'000'000);

  Values want = ramp({3000});
  for (int stage = 0; stage < 30; ++stage) {
    std::transform(want.begin() + 1, want.end(), want.begin(), want.begin(), std::plus());
    want.pop_back();
  }
  CHECK(run(smoothed(graph::load(file_of({3000})), 30), {.block_elements = GENERATE(0, 500)}) ==
        want);
}

TEST_CASE("a long scan that is not the last stage keeps a small part of its size") {
  const Dims shape = GENERATE(Dims{4'000'000'000}, Dims{100'000, 40'000}, Dims{400'000'000, 3});
  const NodePtr totals = graph::scan(absent_file(shape), ReduceOp::sum, 0);
  for (const NodePtr& result : {add(totals, totals), graph::reduce(totals, {ReduceOp::max}, {0})}) {
    const PlanSummary plan = summarize_plan(result, {}, {.memory = 256 * mebibyte});
    CAPTURE(shape);
    CHECK(plan.spill_bytes <= product(shape) * 8 / 30);
    CHECK(plan.bytes_read <= 2.1 * product(shape) * 8);
  }
}

TEST_CASE("a scan that goes on from kept totals has the bits of one that is kept whole") {
  const Dtype dtype = GENERATE(Dtype::float32, Dtype::float64, Dtype::complex64, Dtype::int16);
  const ReduceOp op = GENERATE(ReduceOp::sum, ReduceOp::prod);
  const int axis = GENERATE(0, 1);
  const NodePtr waves = graph::map(
      MapOp::exp, {graph::map(MapOp::sin, {graph::cast(graph::iota({90, 110}), Dtype::float64)})});
  const NodePtr totals = graph::scan(graph::cast(waves, dtype), op, axis);
  const NodePtr part = graph::move(totals, Slice{{88, 3}, {40, 100}, {-2, 1}});
  const Options tight{.threads = 2, .memory = 1, .block_elements = 60};
  REQUIRE(has_pass(summarize_plan(part, {}, tight), "total"));
  CHECK(run(part, tight) == run(part, {}));
}

}  // namespace nxa::test
