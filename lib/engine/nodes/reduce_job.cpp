#include "engine/nodes/jobs.hpp"

namespace nxa {
namespace {

using Accumulators = std::vector<std::unique_ptr<Accumulator>>;

/// Each task reduces its block. Where several blocks lie along the reduced axes, they are merged in
/// the order of the tasks, so the bits do not depend on which thread ends first.
class ReduceJob final : public Job {
 public:
  explicit ReduceJob(std::vector<ReduceOutput> outputs)
      : outputs_(std::move(outputs)),
        axes_(outputs_[0].node->axes()),
        kept_(outputs_[0].node->kept_axes()),
        totals_(make_accumulators()) {
    for (const ReduceOutput& output : outputs_) {
      bytes_per_result_ += static_cast<double>(output.node->bytes_per_result());
    }
  }

  SinkTraits constraints() const override { return {}; }

  Dims task_order(int /*rank*/) const override {
    Dims order = kept_;
    for (const std::int64_t axis : axes_) order.push_back(axis);
    return order;
  }

  Cost block_cost(const Dims& domain, const Dims& block) const override {
    const double state = state_bytes(block);
    const bool whole = pick(block, axes_) == pick(domain, axes_);
    Cost cost =
        Cost{.time = 2 * state * price::state_byte, .memory = whole ? state : 2 * state}.at(site());
    const double share = static_cast<double>(product(pick(block, axes_))) /
                         static_cast<double>(product(pick(domain, axes_)));
    for (const ReduceOutput& output : outputs_) {
      const Cost write = write_cost(output.sink->traits(), output.node->dtype(),
                                    pick(domain, kept_), pick(block, kept_));
      cost.add({.time = write.time * share, .memory = write.memory});
    }
    return cost;
  }

  double tile_time(const Dims& /*block*/, const Dims& tile) const override {
    return Cost{.time = state_bytes(tile) * price::state_byte}.at(site()).time;
  }

  Device site() const override { return outputs_[0].node->site(); }

  Results results(const Dims& domain, const Dims& block) const override {
    const Dims shape = pick(domain, kept_);
    Results all;
    for (const ReduceOutput& output : outputs_) {
      all.bytes += static_cast<double>(product(shape)) * width_of(output.node->dtype());
      all.blocks += static_cast<double>(Grid(shape, pick(block, kept_)).size());
    }
    return all;
  }

  void run(const Task& task) override {
    Accumulators& own =
        task.space.state(this, [&] { return std::make_unique<Accumulators>(make_accumulators()); });
    for (const auto& accumulator : own) accumulator->reset(pick(task.block.count, kept_));
    task.for_each_tile([&](const Box& box, const Dims& first) {
      for (std::size_t i = 0; i < own.size(); ++i) {
        const ConstBlock values =
            task.space.on(site(), [&] { return task.space.produce(*task.roots[i], box); });
        outputs_[i].node->add(*own[i], values, box, pick(first, kept_));
      }
    });
    if (merge(task, own)) write(task, own);
  }

  Dims carried_axes() const override { return axes_; }

  void carry(Cargo& cargo) override {
    for (const auto& total : totals_) dynamic_cast<HostAccumulator&>(*total).carry(cargo);
  }

  void unite(Team& team) override {
    for (const ReduceOutput& output : outputs_) output.sink->unite(team);
  }

 private:
  double state_bytes(const Dims& part) const {
    return static_cast<double>(product(pick(part, kept_))) * bytes_per_result_;
  }

  Accumulators make_accumulators() const {
    Accumulators accumulators;
    for (const ReduceOutput& output : outputs_) {
      accumulators.push_back(
          Processor(output.node->site())
              .accumulator(output.node->reduction(), output.node->operand().dtype()));
    }
    return accumulators;
  }

  /// Returns whether `own` now holds complete results.
  bool merge(const Task& task, Accumulators& own) {
    const auto [first, last] = task.ends_along(axes_);
    if (first && last) return true;
    task.carry_turn.enter();
    if (!first) {
      for (std::size_t i = 0; i < own.size(); ++i) totals_[i]->merge(*own[i]);
    }
    if (first || last) own.swap(totals_);
    task.carry_turn.leave();
    return last;
  }

  void write(const Task& task, const Accumulators& complete) const {
    Box box = whole_box(pick(task.block.count, kept_));
    box.start = pick(task.block.start, kept_);
    for (std::size_t i = 0; i < complete.size(); ++i) {
      const Workspace::Scope scope(task.space);
      task.deliver(*outputs_[i].sink, box, outputs_[i].node->dtype(), [&](const Block& to) {
        task.space.write_densely(site(), to,
                                 [&](const Block& dense) { complete[i]->finish(dense.data); });
      });
    }
  }

  std::vector<ReduceOutput> outputs_;
  Dims axes_;
  Dims kept_;
  double bytes_per_result_ = 0;
  Accumulators totals_;
};

}  // namespace

std::unique_ptr<Job> reduce_job(std::vector<ReduceOutput> outputs) {
  return std::make_unique<ReduceJob>(std::move(outputs));
}

}  // namespace nxa
