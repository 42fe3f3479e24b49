#include "engine/run/pass.hpp"

#include <algorithm>
#include <cstring>

#include "engine/subgraph.hpp"

namespace nxa {
namespace {

/// Reads each task's span of a sequential source, in the order of the tasks.
class StreamReader {
 public:
  explicit StreamReader(const Pass::Stream& stream) : stream_(stream) {}

  void read(std::int64_t task, Workspace& space) {
    const Span span = stream_.spans[task];
    const int width = width_of(stream_.source->traits().dtype);
    std::byte* data = space.allocate((span.hi - span.lo) * width);
    std::ranges::copy(overlap_, data);
    const std::int64_t fresh = span.lo + std::ssize(overlap_) / width;
    if (fresh < span.hi) stream_.source->read_run(fresh, span.hi - fresh, data + overlap_.size());
    const bool last = task + 1 == std::ssize(stream_.spans);
    const std::int64_t next = last ? span.hi : std::min(span.hi, stream_.spans[task + 1].lo);
    overlap_.assign(data + (next - span.lo) * width, data + (span.hi - span.lo) * width);
    space.stretches[stream_.source.get()] = {data, span.lo};
  }

 private:
  const Pass::Stream& stream_;
  std::vector<std::byte> overlap_;  // The start of the next task's span, already read.
};

}  // namespace

void run_pass(const Pass& pass, PassContext context, const std::function<void()>& task_done) {
  const Subgraph graph(pass.roots);
  for (int i = 0; i < graph.size(); ++i) {
    if (graph.uses(i) > 1) context.shared_nodes.insert(graph.node(i).get());
    if (!graph.node(i)->device().is_host()) context.uses_device = true;
  }
  const CacheLease lease(pass.caches);
  std::vector<StreamReader> readers(pass.streams.begin(), pass.streams.end());
  Turnstile stream_turns;
  Turnstile carry_turns;
  Turnstile sink_turns;

  const auto run = [&](std::int64_t number, Workspace& space) {
    const Workspace::Scope scope(space);
    if (!readers.empty()) {
      stream_turns.enter(number);
      for (StreamReader& reader : readers) reader.read(number, space);
      stream_turns.leave(number);
    }
    pass.job->run({number, pass.grid.box(number), space, pass.roots, pass.domain, pass.tile,
                   carry_turns, sink_turns});
    sink_turns.leave(number);
    task_done();
  };
  const auto make_runner = [&]() -> TaskRunner {
    return [&, space = std::make_shared<Workspace>(context)](std::int64_t number) {
      run(number, *space);
    };
  };
  run_tasks(pass.grid.size(), pass.in_flight, make_runner, [&] {
    for (Turnstile* turns : {&stream_turns, &carry_turns, &sink_turns}) turns->close();
  });
}

}  // namespace nxa
