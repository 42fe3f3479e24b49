#include "engine/execute.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "device/addresses.hpp"
#include "engine/array_ends.hpp"
#include "engine/device/placement.hpp"
#include "engine/device/traffic.hpp"
#include "engine/evaluation.hpp"
#include "engine/plan/planner.hpp"
#include "engine/subgraph.hpp"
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

/// Whether the pass only finishes off a small result that earlier ones, which read so much, left in
/// memory.
bool is_slight(const Pass& pass, std::int64_t bytes_read) {
  const std::int64_t made = product(pass.domain.count) * width_of(pass.roots[0]->dtype());
  return pass.bytes_read == 0 && (pass.grid.size() == 1 || made <= bytes_read / 16);
}

NodePtr with_sources_open(const NodePtr& result) {
  const auto open = [](int /*number*/, NodePtr node) {
    return node->awaits_source() ? graph::load(node->open_source()) : std::move(node);
  };
  return Subgraph({&result, 1}).rewrite(open).back();
}

}  // namespace

PlanSummary summarize_plan(const NodePtr& result, const SinkTraits& sink, const Options& options) {
  const Plan plan = make_plan(with_sources_open(result), std::make_shared<AbsentSink>(sink),
                              with_defaults(options));
  PlanSummary summary{
      .peak_memory = plan.peak_memory, .spill_bytes = plan.spill_bytes, .declined = plan.declined};
  for (const Pass& pass : plan.passes) {
    const Crossings crossings = crossings_of(pass);
    summary.bytes_crossed =
        std::min(summary.bytes_crossed + crossings.bytes, std::int64_t{1} << 62);
    summary.copies = std::min(summary.copies + crossings.copies, std::int64_t{1} << 62);
    summary.requests = std::min(summary.requests + pass.requests, std::int64_t{1} << 62);
    const bool only_one = summary.passes.empty() && &pass == &plan.passes.back();
    if (is_slight(pass, summary.bytes_read) && !only_one) continue;
    summary.passes.push_back(
        {pass.purpose, pass.domain.count, pass.block, pass.grid.size(), pass.bytes_read});
    summary.bytes_read = std::min(summary.bytes_read + pass.bytes_read, std::int64_t{1} << 62);
  }
  return summary;
}

void execute(const NodePtr& result, Sink& sink, const Options& options) {
  Evaluation({{result}}, options).write(0, sink);
}

void execute(const NodePtr& result, const Array& destination, const Options& options) {
  const Door door("evaluate", arrays_read_by(Subgraph({&result, 1}).nodes()), {&destination, 1},
                  Door::Reach::any_device);
  if (destination.dtype() != result->dtype()) {
    door.refuse(Refusal::wrong_dtype, fmt::format("the destination must be {}", result->dtype()));
  }
  if (destination.shape() != result->shape()) {
    door.refuse(Refusal::shape_mismatch,
                fmt::format("the destination must have shape {}", result->shape()));
  }
  if (destination.buffer().addressable()) {
    ArraySink sink(destination, door.output(0));
    execute(result, sink, options);
    return;
  }
  if (is_sub_byte(destination.dtype())) {
    door.refuse(Refusal::off_host, "only the host stores sub-byte elements; use to_device");
  }
  const std::shared_ptr<std::byte> addresses = device::addresses_of(destination.buffer());
  ArraySink sink(destination, addresses.get());
  execute(graph::to(result, destination.device()), sink, options);
  destination.device().driver().common_queue().wait();
}

}  // namespace nxa
