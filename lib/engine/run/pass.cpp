#include "engine/run/pass.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>

#include "base/fail.hpp"
#include "engine/subgraph.hpp"
#include "team/shared_tasks.hpp"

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

PassContext context_for(const Pass& pass, PassContext context) {
  const Subgraph graph(pass.roots);
  for (int i = 0; i < graph.size(); ++i) {
    if (graph.uses(i) > 1) context.shared_nodes.insert(graph.node(i).get());
    if (!graph.node(i)->device().is_host()) context.uses_device = true;
  }
  return context;
}

void run_task(const Pass& pass, std::int64_t number, Workspace& space, Turn& carry, Turn& sink) {
  pass.job->run(
      {number, pass.grid.box(number), space, pass.roots, pass.domain, pass.tile, carry, sink});
}

std::array<Section, section_count> sections_of(const Pass& pass) {
  Job& job = *pass.job;
  Section carried{.chain = product(pick(pass.grid.cells(), job.carried_axes())),
                  .carry = std::bind_front(&Job::carry, &job),
                  .stays = !job.site().is_host()};
  Sink* sink = job.ordered_sink();
  const bool carries = sink != nullptr && sink->traits().carries;
  return {std::move(carried),
          carries ? Section{.carry = std::bind_front(&Sink::carry, sink)} : Section()};
}

}  // namespace

void run_pass(const Pass& pass, PassContext given, const std::function<void()>& task_done) {
  const PassContext context = context_for(pass, std::move(given));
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
    TurnAt carry(carry_turns, number);
    TurnAt sink(sink_turns, number);
    run_task(pass, number, space, carry, sink);
    sink.leave();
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

void share_pass(Team& team, const Pass& pass, PassContext given,
                const std::function<void()>& task_done) {
  std::mutex mutex;
  std::map<std::string, bool> warnings;
  const auto warn = given.warn;
  given.warn = [&](const std::string& message) {
    warn(message);
    const std::scoped_lock lock(mutex);
    warnings[message] = true;
  };
  const PassContext context = context_for(pass, std::move(given));
  const auto make_runner = [&] {
    return [&, space = std::make_shared<Workspace>(context)](std::int64_t number, Turns turns) {
      const Workspace::Scope scope(*space);
      run_task(pass, number, *space, *turns[0], *turns[1]);
    };
  };
  {
    const CacheLease lease(pass.caches);
    run_shared(team, {.what = fmt::format("{} {} {} {} {}", pass.purpose, pass.roots[0]->dtype(),
                                          pass.domain.count, pass.block, pass.tile),
                      .count = pass.grid.size(),
                      .threads = pass.in_flight,
                      .sections = sections_of(pass),
                      .make_runner = make_runner,
                      .on_task = task_done});
  }
  pass.job->unite(team);
  team.unite("the warnings", warnings, [](auto& own, auto later) { own.merge(later); });
  for (const auto& warning : warnings) warn(warning.first);
}

}  // namespace nxa
