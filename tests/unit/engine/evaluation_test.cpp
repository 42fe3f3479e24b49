#include "engine/evaluation.hpp"

#include "engine/execute.hpp"
#include "engine/subgraph.hpp"
#include "naive.hpp"
#include "support/catch.hpp"

namespace nxa::test {
namespace {

Values counting(const Dims& shape, std::int64_t first = 0) {
  Values values(product(shape));
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// Makes deferred arrays, and watches their sources come and go.
struct Reader {
  class File final : public FlatSource {
   public:
    File(Reader& reader, const Values& values, const Dims& shape, bool sequential)
        : FlatSource({"file", Dtype::int64, Layout(shape), {}, false, sequential}),
          reader_(reader),
          file_(values, Layout(shape), sequential) {
      ++reader_.opened;
      reader_.most_open = std::max(reader_.most_open, ++reader_.open);
    }
    ~File() override { --reader_.open; }

    void read_run(std::int64_t position, std::int64_t count, std::byte* to) override {
      expect(!file_.finished, "nothing is read after the finish");
      file_.read_run(position, count, to);
      reader_.elements_read += count;
    }

    void finish() override {
      expect(!std::exchange(file_.finished, true), "a source is finished once");
      ++reader_.finished;
    }

   private:
    Reader& reader_;
    FakeFile file_;
  };

  NodePtr array(const Dims& shape, std::int64_t first = 0, bool sequential = false) {
    return graph::deferred(Dtype::int64, shape, [=, this] {
      return std::make_shared<File>(*this, counting(shape, first), shape, sequential);
    });
  }

  int opened = 0;
  int finished = 0;
  int open = 0;
  int most_open = 0;
  std::atomic<std::int64_t> elements_read = 0;
};

Values written(Evaluation& evaluation, std::size_t number, const NodePtr& node,
               const SinkTraits& traits = {}) {
  FakeSink sink(node->shape(), traits);
  evaluation.write(number, sink);
  expect(sink.complete(), "all of a target is written");
  return sink.bytes;
}

std::vector<Values> together(const std::vector<NodePtr>& nodes, const Options& options = {}) {
  std::vector<Target> targets;
  targets.reserve(nodes.size());
  for (const NodePtr& node : nodes) targets.push_back({node, std::to_string(targets.size())});
  Evaluation evaluation(targets, options);
  std::vector<Values> results;
  results.reserve(nodes.size());
  for (const NodePtr& node : nodes) results.push_back(written(evaluation, results.size(), node));
  return results;
}

std::vector<Values> one_by_one(const std::vector<NodePtr>& nodes, const Options& options = {}) {
  std::vector<Values> results;
  results.reserve(nodes.size());
  for (const NodePtr& node : nodes) results.push_back(together({node}, options)[0]);
  return results;
}

NodePtr reduced(const NodePtr& x, ReduceOp op) {
  return graph::reduce(x, {op}, all_axes(x->rank()));
}

NodePtr narrowed(const NodePtr& x, Overflow overflow = Overflow::warn) {
  return graph::cast(x, Dtype::int16, overflow, "cast(int16)");
}

/// Under these options, an array of 30 elements is small and one of 1,000 is not.
const Options short_blocks{.threads = 3, .block_elements = 100};

}  // namespace

TEST_CASE("random targets that share nodes and sources match the naive evaluator") {
  const int seed = GENERATE(range(0, 400));
  RandomGraph random(seed);
  random.defers = true;
  const std::vector<Known> known = random.make_family();
  std::int64_t done = 0;
  std::int64_t total = 0;
  const auto on_progress = [&](std::int64_t now, std::int64_t all) {
    expect(now >= std::exchange(done, now) && now <= all, "progress rises");
    total = all;
  };
  const Options options{.threads = int(random.integer(1, 3)),
                        .memory = std::array<std::int64_t, 3>{1, 4096, 0}[random.integer(0, 2)],
                        .on_progress = on_progress,
                        .block_elements = std::array{2, 7, 50, 0}[random.integer(0, 3)]};
  std::vector<Target> targets;
  targets.reserve(known.size());
  for (const Known& each : known) targets.push_back({each.node, ""});
  Evaluation evaluation(targets, options);
  for (std::size_t i = 0; i < known.size(); ++i) {
    const SinkTraits sink{.chunks = random.one_in(3) ? random.part_of(known[i].shape) : Dims(),
                          .sequential = random.one_in(2)};
    CAPTURE(seed, random.story, options.memory, options.block_elements, i);
    REQUIRE(written(evaluation, i, known[i].node, sink) == known[i].values);
  }
  CHECK(done == total);
}

TEST_CASE("a deferred array has the plan of its load") {
  const int seed = GENERATE(range(0, 200));
  const auto summary = [&](bool defers) {
    RandomGraph random(seed);
    random.defers = defers;
    const PlanSummary plan = summarize_plan(random.make().node, {}, {.block_elements = 20});
    std::string text = fmt::format("{} {}", plan.peak_memory, plan.bytes_read);
    for (const auto& pass : plan.passes) text += fmt::format(" {} {}", pass.purpose, pass.block);
    return text;
  };
  CAPTURE(seed);
  CHECK(summary(true) == summary(false));
}

TEST_CASE("small float targets have the bits of one at a time, on any number of threads") {
  Reader reader;
  std::vector<NodePtr> nodes;
  for (int i = 0; i < 300; ++i) {
    const NodePtr x = graph::cast(reader.array({70 + i % 9, 3}, i), Dtype::float32);
    nodes.push_back(graph::reduce(graph::map(MapOp::sin, {x}), {ReduceOp::var}, {i % 2}));
  }
  CHECK(together(nodes, {.threads = 4}) == one_by_one(nodes, {.threads = 1}));
}

TEST_CASE("a small target reaches a compressing sink in whole chunks") {
  Reader reader;
  const NodePtr x = reader.array({200, 100});
  Evaluation evaluation({{x, ""}}, {});
  CHECK(written(evaluation, 0, x, {{7, 30}, true, true}) == counting(x->shape()));
}

TEST_CASE("few sources are open at once, however many targets there are") {
  const int count = GENERATE(20'000, 2'000);
  Reader reader;
  std::vector<NodePtr> nodes;
  nodes.reserve(std::size_t{2} * count);
  for (int i = 0; i < count; ++i) nodes.push_back(reader.array({1}, i));
  const bool twice = count == 2'000;
  for (int i = 0; twice && i < count; ++i) nodes.push_back(nodes[i]);
  const std::vector<Values> results = together(nodes);
  for (int i = 0; i < std::ssize(nodes); ++i) expect(results[i][0] == i % count, "it is its own");
  CHECK(reader.most_open <= 256);
  CHECK(reader.finished == reader.opened);
  CHECK((twice || reader.opened == count));
}

TEST_CASE("arrays that follow each other in a pipe are opened one at a time") {
  Reader reader;
  std::vector<NodePtr> nodes;
  nodes.reserve(20);
  for (int i = 0; i < 20; ++i) nodes.push_back(reader.array({i % 7 == 3 ? 1000 : 30}, i, true));
  CHECK(together(nodes, short_blocks) == one_by_one(nodes));
  CHECK(reader.most_open == 1);
}

TEST_CASE("reductions of one source read it once") {
  const bool pipe = GENERATE(false, true);
  const Dims axes = GENERATE(Dims{0, 1}, Dims{0}, Dims{1});
  Reader reader;
  const NodePtr x = reader.array({20, 500}, 0, pipe);
  std::vector<NodePtr> nodes;
  for (const ReduceOp op : {ReduceOp::min, ReduceOp::max, ReduceOp::sum}) {
    nodes.push_back(graph::reduce(x, {op}, axes));
  }
  const std::vector<Values> results = together(nodes, short_blocks);
  CHECK(reader.elements_read == 20 * 500);
  CHECK(reader.opened == 1);
  CHECK(reader.finished == 1);
  CHECK(results == one_by_one(nodes));
}

TEST_CASE("a reduction that several targets use is computed once") {
  Reader reader;
  const NodePtr weights = reader.array({1000});
  std::vector<NodePtr> nodes;
  for (int i = 0; i < 3; ++i) {
    const NodePtr total = graph::move(reduced(weights, ReduceOp::sum), Broadcast{{1000}});
    nodes.push_back(graph::map(MapOp::add, {reader.array({1000}, i), total}));
  }
  const std::vector<Values> results = together(nodes, short_blocks);
  CHECK(reader.elements_read == 4 * 1000);
  CHECK(reader.most_open == 2);
  CHECK(results == one_by_one(nodes));
}

TEST_CASE("warnings come in the order of the targets, each under its own name") {
  const std::int64_t length = GENERATE(30, 1000);
  Reader reader;
  const NodePtr shared = reader.array({length}, 40'000);
  const std::vector nodes{reduced(shared, ReduceOp::min), narrowed(reader.array({length})),
                          narrowed(reader.array({length}, 40'000)),
                          reduced(narrowed(shared), ReduceOp::max), reduced(shared, ReduceOp::max)};
  std::string names;
  Options options = short_blocks;
  options.on_warning = [&](const std::string& text) { names += text.substr(0, text.find('(')); };
  const std::vector<Values> results = together(nodes, options);
  CHECK(names == "2: cast3: cast");
  CHECK(results == one_by_one(nodes));
}

TEST_CASE("a warning that starts with its target's name does not get it twice") {
  Reader reader;
  const NodePtr node = narrowed(reader.array({3}, 40'000));
  std::string heard;
  Evaluation evaluation({{node, "cast(int16)"}}, {.on_warning = [&](auto& text) { heard = text; }});
  written(evaluation, 0, node);
  CHECK(heard.starts_with("cast(int16): values"));
}

TEST_CASE("a failure surfaces at its own target") {
  const std::int64_t length = GENERATE(30, 1000);
  Reader reader;
  const NodePtr x = reader.array({length}, 40'000);
  const NodePtr good = reduced(x, ReduceOp::min);
  const NodePtr missing = graph::deferred(
      Dtype::int64, {length}, []() -> std::shared_ptr<Source> { fail("it is missing"); });
  const NodePtr bad = GENERATE(true, false) ? missing : narrowed(x, Overflow::error);
  Evaluation evaluation({{good, ""}, {reduced(bad, ReduceOp::max), ""}, {good, ""}}, short_blocks);
  CHECK(written(evaluation, 0, good) == Values{40'000});
  CHECK_THROWS_AS(written(evaluation, 1, good), Error);
  CHECK(written(evaluation, 2, good) == Values{40'000});
  CHECK(reader.open == 0);
}

TEST_CASE("a caller that throws on hearing of progress stops common work") {
  Reader reader;
  const NodePtr x = reader.array({1000});
  bool thrown = false;
  Options options = short_blocks;
  options.on_progress = [&](std::int64_t, std::int64_t) {
    expect(std::exchange(thrown, true), "the caller lets it go on");
  };
  CHECK_THROWS_AS(together({reduced(x, ReduceOp::min), reduced(x, ReduceOp::max)}, options), Error);
}

}  // namespace nxa::test
