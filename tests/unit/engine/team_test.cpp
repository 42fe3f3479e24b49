#include <atomic>
#include <numeric>

#include "engine/evaluation.hpp"
#include "engine/execute.hpp"
#include "loopback.hpp"
#include "naive.hpp"
#include "nxa/pipeline.hpp"
#include "ops/expr.hpp"
#include "support/catch.hpp"
#include "team/shared_tasks.hpp"

namespace nxa::test {
namespace {

using MakeNode = std::function<NodePtr(const Options&)>;

/// Each rank builds the graph for itself. The sink checks that every element comes once, in order.
Values run_on_ranks(int ranks, const MakeNode& make, const Options& options, SinkTraits traits) {
  traits.shared = true;
  FakeSink common(graph::shape_of(make(options)), traits);
  const std::string error = on_ranks(ranks, [&](const std::shared_ptr<Team>& team) {
    Options own = options;
    own.team = team;
    own.threads = 1 + (options.threads + team->rank()) % 3;
    const NodePtr node = make(own);
    FakeSink apart(graph::shape_of(node), traits);
    Evaluation evaluation({{node}}, own);
    evaluation.write(0, evaluation.shares(0) || team->leads() ? common : apart);
  });
  REQUIRE(error.empty());
  REQUIRE(common.complete());
  return common.bytes;
}

}  // namespace

TEST_CASE("random graphs match the naive evaluator on any number of ranks") {
  const int seed = GENERATE(range(0, 400));
  RandomGraph random(seed);
  const Known known = random.make();
  const int ranks = std::array{1, 2, 3, 5}[seed % 4];
  const Options options{.threads = int(random.integer(1, 3)),
                        .memory = std::array<std::int64_t, 3>{1, 4096, 0}[random.integer(0, 2)],
                        .block_elements = std::array{7, 20, 50}[random.integer(0, 2)]};
  const SinkTraits sink{.chunks = random.integer(0, 2) == 0 ? random.part_of(known.shape) : Dims(),
                        .sequential = random.integer(0, 1) == 1};
  CAPTURE(seed, ranks, random.story, options.memory, options.block_elements, sink.chunks);
  const auto make = [&](const Options&) { return RandomGraph(seed).make().node; };
  CHECK(run_on_ranks(ranks, make, options, sink) == known.values);
}

TEST_CASE("floats, groups and orderings have the bits of one process") {
  const std::string stages = GENERATE(
      "sum", "mean(0)", "var(1)", "std", "argmax(0)", "logsumexp(1)", "x - mean(x, 0) / std(x)",
      "cumsum(0)", "cumprod(1 + x / 100, 1) | transpose", "reshape(-1) | cumsum(0) | x[::7]",
      "transpose(x) @ x", "reshape(-1) | sort", "argsort(0)", "reshape(-1) | argtopk(9)", "median",
      "quantile([0.1, 0.9], axis=0)", "x[x > 0.3]", "argwhere(x > 0.9)", "round(x * 9) | unique",
      "cast(abs(x) * 30, i32) | reshape(-1) | bincount", "histogram(7)",
      "mean(0, by=arange(60) % 7)", "var(0, by=arange(60) // 9)", "median(0, by=arange(60) % 4)",
      "mean(1, weights=arange(50.0))", "take(arange(200) * 37 % 60)", "window(3, 3) | mean(-2, -1)",
      "reshape(-1) | scatter(arange(3000) * 7 % 1100, x, mode=add)");
  const auto [ranks, memory] = GENERATE(table<int, int>({{1, 1}, {2, 0}, {3, 8192}, {5, 1}}));
  const Options options{.threads = 1, .memory = memory, .block_elements = 110};
  CAPTURE(stages, ranks, memory);
  const Pipeline pipeline("arange(3000.0) | sin(x * x) | reshape(60, 50) | " + stages);
  const auto make = [&](const Options& own) { return node_of(pipeline.apply({}, {}, own)); };
  FakeSink alone(graph::shape_of(make(options)), {});
  execute(make(options), alone, options);
  CHECK(run_on_ranks(ranks, make, options, {}) == alone.bytes);
}

TEST_CASE("a rank that is held up takes fewer tasks") {
  std::array<std::atomic<int>, 2> taken{};
  const std::string error = on_ranks(2, [&](const std::shared_ptr<Team>& team) {
    const auto run = [&](std::int64_t, const Turns&) {
      ++taken[team->rank()];
      while (team->leads() && taken[1] < 99) std::this_thread::yield();
    };
    run_shared(*team, {.count = 100, .make_runner = [&] { return run; }});
  });
  CHECK(error.empty());
  CHECK(taken[0] + taken[1] == 100);
  CHECK(taken[0] <= 1);
}

TEST_CASE("a task that fails ends all ranks, wherever they wait") {
  const int ranks = GENERATE(2, 5);
  const int failing = GENERATE(0, 1, 17, 39);
  const std::string error = on_ranks(ranks, [&](const std::shared_ptr<Team>& team) {
    const auto run = [&](std::int64_t task, const Turns& turns) {
      if (task == failing) fail("task {} is bad", task);
      turns[0]->enter();
    };
    run_shared(*team, {.count = 40, .threads = 2, .make_runner = [&] { return run; }});
  });
  CHECK(error.ends_with(fmt::format("task {} is bad", failing)));
}

TEST_CASE("a failure between the steps, and ranks that disagree, are told by rank 0") {
  const int odd_one = GENERATE(0, 1, 2, 3);
  CHECK(on_ranks(4, [&](const std::shared_ptr<Team>& team) {
          if (team->rank() == odd_one) fail("no such file");
          team->meet("reading");
        }).ends_with("no such file"));
  CHECK(on_ranks(4, [&](const std::shared_ptr<Team>& team) {
          team->meet(team->rank() == odd_one ? "this" : "that");
        }).find("not doing the same job") != std::string::npos);
}

}  // namespace nxa::test
