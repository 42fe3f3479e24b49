#include "engine/execute.hpp"
#include "engine/grid.hpp"
#include "naive.hpp"
#include "small_graphs.hpp"
#include "support/catch.hpp"

namespace nxa::test {
namespace {

NodePtr reduced_back(const NodePtr& x, ReduceOp op, int axis) {
  Dims shape = graph::shape_of(x);
  shape[axis] = 1;
  const NodePtr kept = graph::move(graph::reduce(x, {op}, {axis}), Reshape{shape});
  return graph::move(kept, Broadcast{graph::shape_of(x)});
}

}  // namespace

TEST_CASE("random graphs match the naive evaluator with tiny blocks and forced spills") {
  const int seed = GENERATE(range(0, 1200));
  RandomGraph random(seed);
  const Known known = random.make();
  const Options options{.threads = int(random.integer(1, 3)),
                        .memory = std::array<std::int64_t, 3>{1, 4096, 0}[random.integer(0, 2)],
                        .block_elements = std::array{1, 7, 50, 0}[random.integer(0, 3)],
                        .strip_elements = std::array{1, 5, 1024}[random.integer(0, 2)],
                        .fuse = random.integer(0, 3) > 0};
  const SinkTraits sink{.chunks = random.integer(0, 2) == 0 ? random.part_of(known.shape) : Dims(),
                        .sequential = random.integer(0, 1) == 1};
  CAPTURE(seed, random.story, options.memory, options.block_elements, sink.chunks, sink.sequential);
  CHECK(run(known.node, options, sink) == known.values);
}

TEST_CASE("float reductions and scans give the same bits on any number of threads") {
  const Dims shape{300, 500};
  const auto build = [&](int kind) {
    const NodePtr x = graph::map(MapOp::sin, {graph::cast(graph::iota(shape), Dtype::float64)});
    if (kind == 0) return graph::scan(x, ReduceOp::sum, 0);
    return graph::reduce(x, {kind == 1 ? ReduceOp::sum : ReduceOp::var}, {0, 1});
  };
  const int kind = GENERATE(0, 1, 2);
  const Values alone = run(build(kind), {.threads = 1, .block_elements = 3000});
  CHECK(run(build(kind), {.threads = 5, .block_elements = 3000}) == alone);
}

TEST_CASE("a node that each stage uses twice is computed once") {
  const auto file = file_of({1000});
  NodePtr x = graph::load(file);
  for (int stage = 0; stage < 40; ++stage) x = add(x, x);
  CHECK(run(x, {.fuse = GENERATE(true, false)})[3] == std::int64_t{3} << 40);
  CHECK(file->elements_read == 1000);
}

TEST_CASE("stages that each shift their input do not multiply the work") {
  constexpr std::int64_t stages = 40;
  const std::int64_t length = (std::int64_t{1} << 12) + stages * stages * stages;
  NodePtr x = graph::iota({length});
  Values want = ramp({length});
  for (std::int64_t stage = 1; stage <= stages; ++stage) {
    const std::int64_t count = std::ssize(want) - stage * stage;
    x = add(graph::move(x, Slice{{0}, {count}, {1}}),
            graph::move(x, Slice{{stage * stage}, {count}, {1}}));
    for (std::int64_t i = 0; i < count; ++i) want[i] += want[i + stage * stage];
    want.resize(count);
  }
  CHECK(run(x, {}) == want);
}

#ifndef __SANITIZE_THREAD__  // It stops at a stack of 65,536 frames.
TEST_CASE("a graph thousands of nodes deep runs, and a deeper one is refused") {
  NodePtr x = graph::iota({2, 3});
  const auto flip_and_negate = [&] {
    x = graph::map(MapOp::neg, {graph::move(x, Permute{{1, 0}})});
  };
  for (int i = 0; i < graph::max_depth / 2 - 2; ++i) flip_and_negate();
  CHECK(run(x, {}) == ramp({6}));
  const auto go_on = [&] {
    for (int i = 0; i < 5; ++i) flip_and_negate();
  };
  CHECK_ERROR(go_on(), "limit of 10000 steps");
}
#endif

TEST_CASE("independent reductions share a pass, and equal ones are computed once") {
  const NodePtr x = absent_file({100'000, 1000});
  const NodePtr centred =
      add(add(x, reduced_back(x, ReduceOp::sum, 0)),
          add(reduced_back(x, ReduceOp::max, 0), reduced_back(x, ReduceOp::sum, 0)));
  const PlanSummary plan = summarize_plan(centred, {}, {});
  CHECK(plan.passes.size() == 2);
  CHECK(plan.bytes_read == 2 * 800'000'000LL);
  CHECK(plan.spill_bytes == 0);
}

TEST_CASE("what can stream from a pipe is not spooled") {
  const NodePtr x = absent_file({100'000, 1000}, true);
  const Options small{.memory = 32 * mebibyte};
  for (const NodePtr& result :
       {add(x, x), graph::reduce(x, {ReduceOp::sum}, {0}), graph::scan(x, ReduceOp::sum, 0),
        add(x, reduced_back(x, ReduceOp::max, 1)), graph::move(x, Window{{0}, {3}, {1}, {1}})}) {
    CHECK(summarize_plan(result, {.sequential = true}, small).spill_bytes == 0);
  }
  const NodePtr flipped = graph::move(x, Slice{{99'999, 0}, {100'000, 1000}, {-1, 1}});
  CHECK(summarize_plan(flipped, {.sequential = true}, small).spill_bytes == 800'000'000);
}

TEST_CASE("a plan stays within its budget at any size") {
  const std::int64_t budget = GENERATE(8 * mebibyte, 256 * mebibyte);
  const Dims shape{4001, 3003, 5005};
  const NodePtr x = GENERATE(true, false) ? absent_file(shape) : absent_chunks(shape, {1, 77, 501});
  const NodePtr turned = graph::move(x, Permute{{2, 1, 0}});
  for (const NodePtr& result :
       {turned, graph::move(turned, Reshape{{product(shape)}}),
        graph::scan(turned, ReduceOp::sum, 0), add(x, reduced_back(x, ReduceOp::min, 0)),
        graph::reduce(x, {ReduceOp::std}, {1})}) {
    const SinkTraits sink{.sequential = GENERATE(true, false)};
    const PlanSummary plan = summarize_plan(result, sink, {.threads = 64, .memory = budget});
    std::string passes;
    for (const PlanSummary::Pass& pass : plan.passes) {
      passes += fmt::format("{} in {}, reading {}; ", pass.purpose, pass.block, pass.bytes_read);
    }
    CAPTURE(budget, sink.sequential, passes);
    CHECK(plan.peak_memory <= budget);
    CHECK(plan.bytes_read <= 8 * product(shape) * 8);
    CHECK(plan.spill_bytes <= 2.2 * product(shape) * 8);
  }
}

TEST_CASE("a slice of a chunked terabyte reads a few chunks") {
  const NodePtr x = absent_chunks({500'000, 250'000}, {200, 200});
  const NodePtr part = graph::move(add(x, x), Slice{{1000, 70'000}, {150, 100}, {2, 1}});
  CHECK(summarize_plan(part, {}, {}).bytes_read == 2 * 200 * 200 * 8);
  const NodePtr sums = graph::move(graph::reduce(x, {ReduceOp::sum}, {1}), Slice{{7}, {3}, {1}});
  CHECK(summarize_plan(sums, {}, {}).bytes_read == 200 * 250'000 * 8);
}

TEST_CASE("a part of a scan reads its prefix, and keeps only that part") {
  const NodePtr totals = graph::scan(absent_file({10'000'000'000}), ReduceOp::sum, 0);
  CHECK(summarize_plan(graph::slice(totals, {{0}, {3}, {1}}), {}, {}).bytes_read == 3 * 8);
  CHECK(summarize_plan(graph::slice(totals, {{9'999'999'999}, {1}, {1}}), {}, {}).spill_bytes == 0);
}

TEST_CASE("far-apart elements of a merged axis are made without their gaps") {
  const NodePtr x = graph::iota({1'000'000, 1'000'000});
  const NodePtr line = graph::move(add(x, x), Reshape{{1'000'000'000'000}});
  const NodePtr few = graph::slice(line, {{1}, {10}, {100'000'000'000}});
  CHECK(run(graph::reduce(few, {ReduceOp::sum}, {0}), {}) == Values{9'000'000'000'020});
  CHECK(summarize_plan(graph::scan(few, ReduceOp::sum, 0), {}, {}).peak_memory < mebibyte);
}

TEST_CASE("a budget below one panel's memory does not repeat the panels for each element") {
  const std::int64_t count = GENERATE(40'000, 80'000, 160'000);
  const NodePtr scattered = graph::scatter(absent_file({count}), absent_file({count}),
                                           absent_file({count}), ScatterOp::set, {"", 0, count});
  const Options tiny{.memory = GENERATE(mebibyte / 16, mebibyte)};
  CHECK(summarize_plan(scattered, {}, tiny).bytes_read < 100 * count * 8);
  const NodePtr folded = graph::fold(absent_file({1000, 1000}), {0, 1, 1999, 1, 1, 0});
  CHECK(summarize_plan(folded, {}, tiny).bytes_read < 40 * 8'000'000);
}

TEST_CASE("each chunk is decoded once when streaming, and a few times at most when rechunking") {
  const Dims shape{48, 64, 64};
  const auto source = std::make_shared<FakeChunks>(ramp(shape), shape, Dims{1, 64, 64});
  const Options options{.threads = 1, .memory = mebibyte / 4};
  SECTION("streaming from inside a chunk") {
    run(graph::move(graph::load(source), Slice{{1, 5, 0}, {47, 59, 64}, {1, 1, 1}}), options);
    CHECK(source->decoded == 47);
  }
  SECTION("rechunking") {
    CHECK(run(graph::load(source), options, {.chunks = {48, 4, 4}}) == ramp(shape));
    CHECK(source->decoded <= 3 * 48);
  }
}

TEST_CASE("chunks that are large beside the budget are decoded a few times at most") {
  const int seed = GENERATE(range(0, 40));
  RandomGraph random(seed);
  const int rank = int(random.integer(2, 4));
  const auto side = std::array<std::int64_t, 3>{4000, 250, 64}[rank - 2];
  Dims chunks;
  Dims shape;
  for (int axis = 0; axis < rank; ++axis) {
    chunks.push_back(random.integer(side / 2, side));
    shape.push_back(chunks.back() * random.integer(3, 9));
  }
  const std::int64_t bytes = product(shape) * 8;
  const Options options{.threads = 8, .memory = product(chunks) * 8 * random.integer(4, 32)};
  CAPTURE(shape, chunks, options.memory);
  const NodePtr x = absent_chunks(shape, chunks);

  const PlanSummary sum =
      summarize_plan(graph::reduce(x, {ReduceOp::sum}, all_axes(rank)), {}, options);
  CHECK(sum.bytes_read == bytes);
  CHECK(sum.spill_bytes == 0);
  const SinkTraits rechunked{.chunks = Dims::filled(rank, side / 7)};
  for (const SinkTraits& sink : {SinkTraits{}, SinkTraits{.sequential = true}, rechunked}) {
    const PlanSummary plan = summarize_plan(add(x, x), sink, options);
    CHECK(plan.bytes_read <= 5 * bytes);
    CHECK(plan.peak_memory <= options.memory);
  }
}

TEST_CASE("a run decodes large chunks once, or a few times when rechunking") {
  const Dims shape{75, 72, 70};
  const Dims chunks = GENERATE(Dims{25, 24, 35}, Dims{23, 19, 29});
  const auto source = std::make_shared<FakeChunks>(ramp(shape), shape, chunks);
  const std::int64_t count = Grid(shape, chunks).size();
  const Options options{.threads = 1, .memory = product(chunks) * 8 * GENERATE(4, 12)};
  CAPTURE(chunks, options.memory);
  SECTION("a sum") {
    run(graph::reduce(graph::load(source), {ReduceOp::sum}, {0, 1, 2}), options);
    CHECK(source->decoded == count);
  }
  SECTION("rechunking") {
    CHECK(run(graph::load(source), options, {.chunks = {8, 8, 8}}) == ramp(shape));
    CHECK(source->decoded <= 4 * count);
  }
}

TEST_CASE("maps are rechunked into series in a few reads, whatever their extents divide by") {
  const std::int64_t side = GENERATE(509, 511, 512, 1018);
  const std::int64_t across = GENERATE(1, 2);
  const Dims shape{1000, side, across * side};
  const Options options{.memory = GENERATE(32, 128) * mebibyte};
  CAPTURE(shape, options.memory);
  const PlanSummary plan =
      summarize_plan(absent_chunks(shape, {1, side, side}), {.chunks = {1000, 16, 16}}, options);
  // Tiles may cross from one chunk of a map into the next, which is then decoded once more.
  CHECK(plan.bytes_read <= (2 + across) * product(shape) * 8);
  CHECK(plan.peak_memory <= options.memory);
}

TEST_CASE("chunks that cross each other, or a reshape, are decoded a few times at most") {
  const Dims shape{96, 40, 60};
  const auto source = [&](const Dims& chunks) {
    return std::make_shared<FakeChunks>(ramp(shape), shape, chunks);
  };
  const auto times_decoded = [&](const std::shared_ptr<FakeChunks>& of) {
    return double(of->decoded) / double(Grid(shape, of->traits().chunks).size());
  };
  const Options options{.threads = 1, .memory = GENERATE(1, 4, 1024) * mebibyte};
  CAPTURE(options.memory);
  SECTION("two inputs") {
    const auto maps = source({GENERATE(1, 12), 40, 60});
    const auto series = source({96, 4, 4});
    const NodePtr both = add(graph::load(maps), graph::load(series));
    run(graph::reduce(both, {ReduceOp::max}, {0, 1, 2}), options);
    CHECK(times_decoded(maps) <= 4);
    CHECK(times_decoded(series) <= 4);
  }
  SECTION("merged axes") {
    const auto cubes = source({24, 20, 20});
    const NodePtr rows = graph::move(graph::load(cubes), Reshape{{96, 2400}});
    run(graph::reduce(rows, {ReduceOp::sum}, {1}), options);
    CHECK(times_decoded(cubes) <= 4);
  }
}

TEST_CASE("a product with a long inner axis reads its operands once") {
  const NodePtr x = absent_file({2'000'000, GENERATE(200, 1000)});
  const PlanSummary plan =
      summarize_plan(graph::matmul(graph::move(x, Permute{{1, 0}}), x), {}, {});
  CHECK(plan.bytes_read <= 2.01 * product(graph::shape_of(x)) * 8);
  CHECK(plan.spill_bytes == 0);
}

TEST_CASE("a row of chunks is not held beside the block that it fills") {
  const PlanSummary plan =
      summarize_plan(absent_chunks({12'000, 5600}, {512, 256}), {}, {.threads = 1});
  CHECK(plan.peak_memory < 1.3 * 512 * 5600 * 8);
  CHECK(plan.bytes_read < 1.05 * 12'288 * 5632 * 8);
}

TEST_CASE("a broadcast row or column of a file is not kept at its full size") {
  const Dims shape{6000, 5500};
  const auto stretched = [&](const Dims& part) {
    return graph::move(graph::slice(absent_file(shape), whole_box(part)), Broadcast{shape});
  };
  const NodePtr x = add(absent_file(shape), add(stretched({6000, 1}), stretched({1, 5500})));
  CHECK(summarize_plan(x, {}, {.threads = 2}).peak_memory < 16 * mebibyte);
}

TEST_CASE("a pipe is finished even if none of it is needed") {
  const auto pipe = file_of({10}, true);
  run(graph::move(graph::load(pipe), Slice{{0}, {0}, {1}}), {});
  CHECK(pipe->finished);
}

TEST_CASE("a cast that loses range warns once, or fails on every thread") {
  const NodePtr x = graph::iota({10'000});
  std::vector<std::string> warnings;
  const Options options{.threads = 3,
                        .on_warning = [&](const std::string& text) { warnings.push_back(text); },
                        .block_elements = 100};
  run(graph::cast(x, Dtype::int8, Overflow::warn, "cast(int8)"), options);
  REQUIRE(warnings.size() == 1);
  CHECK(warnings[0].starts_with("cast(int8): values outside the range of int8"));
  CHECK_ERROR(run(graph::cast(x, Dtype::int8, Overflow::error, "cast(int8)"), options,
                  {.sequential = true}),
              "128 does not fit int8");
}

TEST_CASE("progress rises to its total") {
  std::vector<std::pair<std::int64_t, std::int64_t>> heard;
  const NodePtr x = graph::load(file_of({200, 30}));
  run(add(x, reduced_back(x, ReduceOp::sum, 0)),
      {.on_progress = [&](std::int64_t done,
                          std::int64_t total) { heard.emplace_back(done, total); },
       .block_elements = 100});
  CHECK(std::ranges::is_sorted(heard));
  CHECK(heard.back().first == heard.back().second);
}

}  // namespace nxa::test
