#include "engine/execute.hpp"

#include <mutex>
#include <set>

#include "base/fail.hpp"
#include "device/addresses.hpp"
#include "engine/array_ends.hpp"
#include "engine/device/placement.hpp"
#include "engine/device/traffic.hpp"
#include "engine/plan/planner.hpp"
#include "engine/plan/resources.hpp"
#include "kernels/door.hpp"

namespace nxa {
namespace {

/// Stands for a sink of which only the traits are known.
class AbsentSink final : public Sink {
 public:
  using Sink::Sink;

  void write(const Box& /*box*/, const Block& /*values*/, const WaitForTurn& /*wait*/) override {
    fail("this plan is not for running");
  }
};

/// Brings the warnings and the progress of many threads to the caller, one at a time.
class Reporter {
 public:
  Reporter(const Options& options, const Plan& plan) : options_(options) {
    for (const Pass& pass : plan.passes) total_ += weight_of(pass);
  }

  void warn(const std::string& message) {
    const std::scoped_lock lock(mutex_);
    if (options_.on_warning && said_.insert(message).second) options_.on_warning(message);
  }

  void task_done(const Pass& pass) {
    if (!options_.on_progress) return;
    const std::scoped_lock lock(mutex_);
    if (++tasks_done_ == pass.grid.size()) {
      passes_done_ += weight_of(pass);
      tasks_done_ = 0;
    }
    options_.on_progress(passes_done_ + weight_of(pass) / pass.grid.size() * tasks_done_, total_);
  }

 private:
  static std::int64_t weight_of(const Pass& pass) {
    const std::int64_t made = product(pass.domain.count) * width_of(pass.roots[0]->dtype());
    return std::max(pass.bytes_read, made);
  }

  const Options& options_;
  std::mutex mutex_;
  std::set<std::string> said_;
  std::int64_t total_ = 0;
  std::int64_t passes_done_ = 0;
  std::int64_t tasks_done_ = 0;
};

/// Whether the pass only finishes off a small result that earlier ones, which read so much, left in
/// memory.
bool is_slight(const Pass& pass, std::int64_t bytes_read) {
  const std::int64_t made = product(pass.domain.count) * width_of(pass.roots[0]->dtype());
  return pass.bytes_read == 0 && (pass.grid.size() == 1 || made <= bytes_read / 16);
}

using Sources = std::vector<std::shared_ptr<Source>>;

std::vector<Array> arrays_among(const Sources& sources) {
  std::vector<Array> arrays;
  for (const auto& source : sources) {
    if (const auto* held = dynamic_cast<const ArraySource*>(source.get())) {
      arrays.push_back(held->array());
    }
  }
  return arrays;
}

/// The arrays among the sources are claimed.
void run(const NodePtr& result, const Sources& sources, Sink& sink, const Options& given) {
  const Options options = with_defaults(given);
  Plan plan = make_plan(result, std::shared_ptr<Sink>(std::shared_ptr<void>(), &sink), options);
  Reporter reporter(options, plan);
  for (const std::string& warning : plan.warnings) reporter.warn(warning);
  PassContext context{.strip_elements = options.strip_elements,
                      .warn = [&](const std::string& message) { reporter.warn(message); }};
  for (; !plan.passes.empty(); plan.passes.pop_front()) {
    const Pass& pass = plan.passes.front();
    context.threads_per_task = options.threads / pass.in_flight;
    run_pass(pass, context, [&] { reporter.task_done(pass); });
  }
  for (const auto& source : sources) source->finish();
}

}  // namespace

PlanSummary summarize_plan(const NodePtr& result, const SinkTraits& sink, const Options& options) {
  const Plan plan = make_plan(result, std::make_shared<AbsentSink>(sink), with_defaults(options));
  PlanSummary summary{
      .peak_memory = plan.peak_memory, .spill_bytes = plan.spill_bytes, .declined = plan.declined};
  for (const Pass& pass : plan.passes) {
    const Crossings crossings = crossings_of(pass);
    summary.bytes_crossed =
        std::min(summary.bytes_crossed + crossings.bytes, std::int64_t{1} << 62);
    summary.copies = std::min(summary.copies + crossings.copies, std::int64_t{1} << 62);
    const bool only_one = summary.passes.empty() && &pass == &plan.passes.back();
    if (is_slight(pass, summary.bytes_read) && !only_one) continue;
    summary.passes.push_back(
        {pass.purpose, pass.domain.count, pass.block, pass.grid.size(), pass.bytes_read});
    summary.bytes_read = std::min(summary.bytes_read + pass.bytes_read, std::int64_t{1} << 62);
  }
  return summary;
}

void execute(const NodePtr& result, Sink& sink, const Options& options) {
  const Sources sources = sources_of(Subgraph({&result, 1}));
  const Door door("evaluate", arrays_among(sources), {}, Door::Reach::any_device);
  run(result, sources, sink, options);
}

void execute(const NodePtr& result, const Array& destination, const Options& options) {
  const Sources sources = sources_of(Subgraph({&result, 1}));
  const Door door("evaluate", arrays_among(sources), {&destination, 1}, Door::Reach::any_device);
  if (destination.dtype() != result->dtype()) {
    door.refuse(Refusal::wrong_dtype, fmt::format("the destination must be {}", result->dtype()));
  }
  if (destination.shape() != result->shape()) {
    door.refuse(Refusal::shape_mismatch,
                fmt::format("the destination must have shape {}", result->shape()));
  }
  if (destination.buffer().addressable()) {
    ArraySink sink(destination, door.output(0));
    run(result, sources, sink, options);
    return;
  }
  if (is_sub_byte(destination.dtype())) {
    door.refuse(Refusal::off_host, "only the host stores sub-byte elements; use to_device");
  }
  const std::shared_ptr<std::byte> addresses = device::addresses_of(destination.buffer());
  ArraySink sink(destination, addresses.get());
  run(graph::to(result, destination.device()), sources, sink, options);
  destination.device().driver().common_queue().wait();
}

}  // namespace nxa
