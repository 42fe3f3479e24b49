#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>
#include <vector>

#include "array/memory.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/parallel.hpp"
#include "engine/execute.hpp"
#include "formats/elements/chunk_grid.hpp"
#include "formats/files/variables.hpp"
#include "nxa/io.hpp"
#include "team/shared_tasks.hpp"

namespace nxa {
namespace {

constexpr std::int64_t task_bytes = 1 << 20;

/// A flat source is read by position, so that a view costs no more than what it stores.
class Parts {
 public:
  explicit Parts(Source& source)
      : source_(source),
        flat_(dynamic_cast<FlatSource*>(&source)),
        dtype_(source.traits().dtype),
        shape_(flat_ != nullptr ? Dims{source.traits().layout.span().hi}
                                : source.traits().layout.shape()),
        pieces_(shape_, source.traits().chunks.empty()
                            ? slab_chunks(shape_, task_bytes / width_of(dtype_))
                            : source.traits().chunks) {}

  [[nodiscard]] std::int64_t count() const { return product(counts_); }
  [[nodiscard]] std::int64_t most_bytes() const {
    return product(pieces_.useful_chunk()) * width_of(dtype_);
  }

  void read(std::int64_t number, Scratch& room) const {
    Box box = pieces_.box(unravel(number, counts_));
    if (flat_ != nullptr) {
      return flat_->read_run(box.start[0], box.count[0], room.take(most_bytes()));
    }
    // A chunk is decoded whole for any of its elements.
    if (!source_.traits().chunks.empty()) box.count = Dims::filled(box.rank(), 1);
    std::byte* to = room.take(product(box.count) * width_of(dtype_));
    source_.read(box, dense_block(to, dtype_, box.count));
  }

 private:
  Source& source_;
  FlatSource* flat_;
  Dtype dtype_;
  Dims shape_;
  ChunkGrid pieces_;
  Dims counts_ = chunk_counts(shape_, pieces_.chunk());
};

using Report = std::function<void(const Error&)>;

using Findings = std::vector<Message>;

struct Checks {
  std::int64_t tasks = 0;
  int threads = 1;
  std::function<Findings(std::int64_t task, Scratch& room)> run;
  std::function<void(const Findings&)> tell;  ///< In the order of the tasks.
  std::function<void()> note_progress;
};

void check_alone(const Checks& checks) {
  Turnstile turns;
  const auto make_runner = [&]() -> TaskRunner {
    return [&, room = std::make_shared<Scratch>()](std::int64_t task) {
      const Findings found = checks.run(task, *room);
      turns.enter(task);
      checks.tell(found);
      checks.note_progress();
      turns.leave(task);
    };
  };
  run_tasks(checks.tasks, checks.threads, make_runner, [&] { turns.close(); });
}

void check_as_team(Team& team, const Checks& checks) {
  std::mutex mutex;
  std::map<std::int64_t, Findings> all;
  const auto make_runner = [&] {
    return [&, room = std::make_shared<Scratch>()](std::int64_t task, const Turns& /*turns*/) {
      Findings found = checks.run(task, *room);
      const std::scoped_lock lock(mutex);
      if (!found.empty()) all[task] = std::move(found);
    };
  };
  const auto on_task = [&] {
    const std::scoped_lock lock(mutex);
    checks.note_progress();
  };
  run_shared(team, {.what = "verifying",
                    .count = checks.tasks,
                    .threads = checks.threads,
                    .make_runner = make_runner,
                    .on_task = on_task});
  team.unite("the damage", all, [](auto& own, auto later) { own.merge(later); });
  for (const auto& [task, found] : all) checks.tell(found);
}

/// Reads every stored element once, on all threads, and finishes the source. Goes on after a
/// damaged chunk. Nothing after damage in a stream can be trusted, so that throws Damage.
void verify_source(Source& source, const Options& options, const Report& report) {
  const Parts parts(source);
  const bool sequential = source.traits().sequential;
  const std::int64_t each = std::max<std::int64_t>(task_bytes / parts.most_bytes(), 1);
  const std::int64_t tasks = ceil_div(parts.count(), each);

  const auto run = [&](std::int64_t task, Scratch& room) {
    Findings found;
    for (std::int64_t part = task * each; part < std::min((task + 1) * each, parts.count());
         ++part) {
      try {
        parts.read(part, room);
      } catch (const Damage& damage) {
        if (sequential) throw;
        found.push_back(damage.message());
      }
    }
    return found;
  };
  const auto tell = [&](const Findings& found) {
    for (const Message& message : found) report(Damage(message));
  };
  std::int64_t done = 0;
  const auto note_progress = [&] {
    done = std::min(done + each, parts.count());
    if (!options.on_progress) return;
    options.on_progress(done * parts.most_bytes(), parts.count() * parts.most_bytes());
  };

  // A chunk is held as it is stored, between two filters, and decoded.
  const std::int64_t fitting = options.memory / (3 * parts.most_bytes());
  const std::int64_t threads = std::min({fitting, tasks, std::int64_t{options.threads}});
  const Checks checks{tasks, sequential ? 1 : int(std::max<std::int64_t>(threads, 1)), run, tell,
                      note_progress};
  options.team && !sequential && tasks > 1 ? check_as_team(*options.team, checks)
                                           : check_alone(checks);
  source.finish();
}

template <class Step>
void attempt(const Report& report, Step step) {
  try {
    step();
  } catch (const Error& error) {
    report(error);
  }
}

void pass_over(const OpenInput& input, const std::string& name, const Carried& object,
               const Report& report, const Warn& warn) {
  if (!object.numeric)
    return warn(compose("{}: not checked: {}", input.label(name), object.reason));
  // Opening it tells damage from a kind of data that nxa does not read.
  attempt(report, [&] {
    std::ignore = input.reader().open(name);
    fail("{}: cannot read {}", input.label(name), object.reason);
  });
}

}  // namespace

Group verify(const std::string& input, const Selection& selection, const Report& report,
             const LoadOptions& how, const Options& options) {
  LoadOptions stored = how;
  stored.raw = true;
  stored.unpack = false;
  const auto file = std::make_shared<const OpenInput>(input, stored, options);
  const Group top{.name = file->top()};
  const auto visit = [&](const OpenArray& array) {
    if (!selection.takes(top, name_below(array.info.name, top.name))) return;
    const auto read = [&] { verify_source(*array.source, with_defaults(options), report); };
    // After a failure, a stream cannot go on to its next array.
    file->is_stream() ? read() : attempt(report, read);
  };
  try {
    Group group = subset(group_of(file, file->walk(visit)), selection);
    for (const auto& [name, object] : group.carried) {
      pass_over(*file, group.full_name(name), object, report, warn_of(options));
    }
    if (top.name.empty() && selection.takes_all()) file->reader().verify_rest();
    file->versions()->check();
    return group;
  } catch (const Damage&) {
    file->versions()->check();  // A file that is being overwritten only seems damaged.
    throw;
  }
}

}  // namespace nxa
