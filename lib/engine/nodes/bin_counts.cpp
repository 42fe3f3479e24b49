// Counting how often each small number occurs.
#include <algorithm>
#include <mutex>

#include "base/fail.hpp"
#include "engine/lowering.hpp"
#include "engine/overlap.hpp"
#include "kernels/loops.hpp"
#include "team/team.hpp"

namespace nxa {
namespace {

/// With one more, for all that is left out.
std::span<std::int64_t> empty_bins(Workspace& space, std::int64_t bins) {
  const std::span counts(elements_at<std::int64_t>(space.allocate(Dtype::int64, {bins + 1}).data),
                         bins + 1);
  std::ranges::fill(counts, 0);
  return counts;
}

void count_into(Workspace& space, const Node& numbers, const Box& box,
                std::span<std::int64_t> counts) {
  const ConstBlock block = space.densify(space.produce(numbers, box));
  const std::uint64_t bins = counts.size() - 1;
  for (const std::uint64_t number :
       std::span(elements_at<std::uint64_t>(block.data), block.size())) {
    ++counts[std::min(number, bins)];
  }
}

Block block_of(std::span<std::int64_t> counts, std::int64_t bins) {
  return dense_block(std::as_writable_bytes(counts).data(), Dtype::int64, {bins});
}

class BinCountJob final : public Job {
 public:
  BinCountJob(std::int64_t bins, std::shared_ptr<Sink> sink)
      : bins_(bins), sink_(std::move(sink)) {}

  SinkTraits constraints() const override { return {}; }

  Cost block_cost(const Dims& /*domain*/, const Dims& block) const override {
    const auto bytes = static_cast<double>(shared_bytes(block));
    return {.time = 2 * bytes * price::state_byte, .memory = bytes};
  }

  std::int64_t shared_bytes(const Dims& /*block*/) const override { return 8 * bins_; }

  void run(const Task& task) override {
    const std::span<std::int64_t> counts = empty_bins(task.space, bins_);
    task.for_each_tile([&](const Box& box, const Dims& /*first*/) {
      count_into(task.space, *task.roots[0], box, counts);
    });
    const std::scoped_lock lock(mutex_);
    totals_.resize(bins_);
    std::ranges::transform(totals_, counts, totals_.begin(), std::plus());
    counted_ += product(task.block.count);
    if (counted_ == product(task.domain.count) && !sink_->traits().shared) write();
  }

  void unite(Team& team) override {
    totals_.resize(bins_);
    team.add_up("the counts of bins", totals_);
    if (team.leads()) write();
    sink_->unite(team);
  }

 private:
  void write() {
    sink_->write(whole_box({bins_}), block_of(totals_, bins_), [] {});
  }

  std::int64_t bins_;
  std::shared_ptr<Sink> sink_;
  std::mutex mutex_;
  std::vector<std::int64_t> totals_;
  std::int64_t counted_ = 0;
};

class BinCountNode final : public Node {
 public:
  BinCountNode(const NodePtr& numbers, std::int64_t bins) : Node(Dtype::int64, {bins}, {numbers}) {
    follow_operands("counting", numbers->dtype(), "there is no kernel for it");
  }

  std::string signature() const override { return "bin counts"; }

  NodePtr with_operands(std::vector<NodePtr> operands) const override {
    return std::make_shared<BinCountNode>(operands[0], bins());
  }

  std::vector<Need> needs(const Box& /*box*/) const override { return {{0, all()}}; }
  Grain grain(std::span<const Grain> /*operands*/) const override { return Grain(1); }

  bool needs_own_pass(const Box& /*region*/, const BlockLimits& /*limits*/) const override {
    return true;
  }

  std::vector<NodePtr> lower(std::span<const NodePtr> /*alike*/, const Box& region,
                             Lowering& lowering) const override {
    const KeptStore store = lowering.make_store(dtype(), shape());
    lowering.add_pass({fmt::format("count {} into {} bins", operand().shape(), bins()), operands(),
                       all(), std::make_unique<BinCountJob>(bins(), store.sink)});
    return {graph::slice(store.node, region)};
  }

  ConstBlock produce(Workspace& space, const Box& box) const override {
    const std::span<std::int64_t> counts = empty_bins(space, bins());
    count_into(space, operand(), all(), counts);
    return part_of(block_of(counts, bins()), box);
  }

 private:
  std::int64_t bins() const { return shape()[0]; }
  Box all() const { return whole_box(operand().shape()); }
};

}  // namespace

NodePtr graph::bin_counts(const NodePtr& numbers, std::int64_t bins) {
  return std::make_shared<BinCountNode>(numbers, bins);
}

}  // namespace nxa
