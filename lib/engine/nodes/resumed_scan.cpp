#include "engine/nodes/resumed_scan.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/fail.hpp"
#include "engine/overlap.hpp"
#include "kernels/copy.hpp"
#include "kernels/scan.hpp"

namespace nxa {
namespace {

/// How the scanned axis is cut into legs, at whose starts the totals are kept.
struct Legs {
  ReduceOp op;
  Dtype from;
  int axis;
  std::int64_t length;

  /// The places of those that `box` meets, in the array of totals.
  [[nodiscard]] Box of(Box box) const {
    const std::int64_t first = box.start[axis] / length;
    box.set(axis, first, box.last(axis) / length - first + 1);
    return box;
  }

  [[nodiscard]] Dims across(Dims shape) const {
    shape[axis] = 1;
    return shape;
  }

  [[nodiscard]] std::unique_ptr<HostScanner> scanner() const { return make_scanner(op, from); }
};

class LegTotalsJob final : public Job {
 public:
  LegTotalsJob(const Legs& legs, int rank, std::vector<std::shared_ptr<Sink>> planes)
      : legs_(legs), rank_(rank), planes_(std::move(planes)), scanner_(legs.scanner()) {}

  SinkTraits constraints() const override {
    Dims leg = Dims::filled(rank_, 1);
    leg[legs_.axis] = legs_.length;
    return {.chunks = leg};
  }

  Dims task_order(int rank) const override {
    Dims order = other_axes(rank, {legs_.axis});
    order.push_back(legs_.axis);
    return order;
  }

  Cost block_cost(const Dims& /*domain*/, const Dims& block) const override {
    const auto lanes = double(product(legs_.across(block)));
    const auto legs = double(ceil_div(block[legs_.axis], legs_.length));
    return {.time = legs * price::call + price::write_run,
            .memory = double(product(block)) * width_of(legs_.from) +
                      lanes * double(legs_.length) * width_of(result_dtype()) +
                      lanes * (legs + 1) * scan_bytes_per_total};
  }

  void run(const Task& task) override {
    const int axis = legs_.axis;
    const Block values = task.space.allocate(legs_.from, task.block.count);
    task.fill(values);
    const Box places = legs_.of(task.block);
    const Dims lanes = legs_.across(values.shape);
    Dims leg_shape = lanes;
    leg_shape[axis] = legs_.length;
    std::byte* unused = task.space.allocate(result_dtype(), leg_shape).data;
    std::vector<Block> saved;

    task.carry_turn.enter();
    if (task.block.start[axis] == 0) scanner_->reset();
    const std::vector<Block> totals = scanner_->totals(lanes);
    saved.reserve(totals.size());
    for (const Block& plane : totals)
      saved.push_back(task.space.allocate(plane.dtype, places.count));
    const Grid legs(values.shape, leg_shape);
    for (std::int64_t i = 0; i < legs.size(); ++i) {
      const Box leg = legs.box(i);
      for (std::size_t k = 0; k < saved.size(); ++k) {
        copy_block(totals[k], part_of(saved[k], legs_.of(leg)));
      }
      scanner_->scan(part_of(values, leg), axis, dense_block(unused, result_dtype(), leg.count));
    }
    task.carry_turn.leave();
    for (std::size_t k = 0; k < saved.size(); ++k) planes_[k]->write(places, saved[k], [] {});
  }

  Dims carried_axes() const override { return {legs_.axis}; }
  void carry(Cargo& cargo) override { scanner_->carry(cargo); }

  void unite(Team& team) override {
    for (const auto& plane : planes_) plane->unite(team);
  }

 private:
  [[nodiscard]] Dtype result_dtype() const { return reduce_result_dtype(legs_.op, legs_.from); }

  Legs legs_;
  int rank_;
  std::vector<std::shared_ptr<Sink>> planes_;
  std::unique_ptr<HostScanner> scanner_;
};

/// Its operands are the values, and then the planes of the totals.
class ResumedScanNode final : public Node {
 public:
  ResumedScanNode(const std::vector<NodePtr>& operands, const Legs& legs)
      : Node(reduce_result_dtype(legs.op, legs.from), operands[0]->shape(), operands),
        legs_(legs) {}

  std::string signature() const override {
    return fmt::format("resumed scan {} {} {}", int(legs_.op), legs_.axis, legs_.length);
  }

  NodePtr with_operands(std::vector<NodePtr> operands) const override {
    return std::make_shared<ResumedScanNode>(operands, legs_);
  }

  std::vector<Need> needs(const Box& box) const override {
    std::vector<Need> all(operands().size(), {0, legs_.of(box)});
    for (int i = 0; i < std::ssize(all); ++i) all[i].operand = i;
    all[0].box = from_leg(box, box.last(legs_.axis));
    return all;
  }

  std::vector<Need> typical_needs(const Box& box) const override {
    std::vector<Need> all = needs(box);
    all[0].box = whole_legs(box);
    return all;
  }

  Cost cost(const Box& box) const override {
    Cost cost = Node::cost(whole_legs(box));
    cost.time += double(product(whole_legs(box).count)) * price::scanned;
    cost.memory += double(product(legs_.across(box.count)) * scan_bytes_per_total);
    return cost;
  }

  Grain grain(std::span<const Grain> operands) const override {
    Grain grain = operands[0];
    if (grain.size[legs_.axis] < legs_.length) {
      grain.size[legs_.axis] = legs_.length;
      grain.phase[legs_.axis] = 0;
    }
    return grain;
  }

  ConstBlock produce(Workspace& space, const Box& box) const override {
    HostScanner& scanner = space.state(this, [&] { return legs_.scanner(); });
    const Box all = from_leg(box, box.last(legs_.axis));
    const ConstBlock values = space.produce(operand(), all);
    Box first = legs_.of(box);
    first.set(legs_.axis, first.start[legs_.axis], 1);
    scanner.reset();
    int plane = 1;
    for (const Block& totals : scanner.totals(first.count))
      space.fill(operand(plane++), first, totals);
    const Block results = space.allocate(dtype(), all.count);
    scanner.scan(values, legs_.axis, results);
    return part_of(results, place_within(all, box).value());
  }

 private:
  [[nodiscard]] Box from_leg(Box box, std::int64_t last) const {
    const std::int64_t first = box.start[legs_.axis] / legs_.length * legs_.length;
    box.set(legs_.axis, first, std::min(last + 1, shape()[legs_.axis]) - first);
    return box;
  }

  [[nodiscard]] Box whole_legs(const Box& box) const {
    return from_leg(box, (box.last(legs_.axis) / legs_.length + 1) * legs_.length - 1);
  }

  Legs legs_;
};

/// Short, so that tiles stay small, but long enough for the totals to be a small part of the whole.
std::int64_t leg_length(const Dims& domain, int axis, const BlockLimits& limits) {
  const auto most =
      std::min<std::int64_t>({1 << 12, std::int64_t(limits.memory / 64), limits.elements});
  const std::int64_t wanted = std::max<std::int64_t>(most / c_strides(domain)[axis], 32);
  return std::int64_t(std::bit_floor<std::uint64_t>(std::min(wanted, most)));
}

}  // namespace

NodePtr resumed_scan(const ScanNode& node, const Box& region, Lowering& lowering) {
  const Box domain = node.needs(region)[0].box;
  const Legs legs{node.op(), node.operand().dtype(), node.axis(),
                  leg_length(domain.count, node.axis(), lowering.limits())};
  const Box kept = legs.of(domain);
  std::vector<NodePtr> operands{nullptr};
  std::vector<std::shared_ptr<Sink>> sinks;
  const std::unique_ptr<HostScanner> example = legs.scanner();
  for (const Block& plane : example->totals({})) {
    const KeptStore store = lowering.make_store(plane.dtype, kept.count);
    operands.push_back(graph::region(legs.of(whole_box(node.shape())).count, kept, store.node));
    sinks.push_back(store.sink);
  }
  lowering.add_pass({fmt::format("total {} along {}", node.shape(), node.axes()), node.operands(),
                     domain, std::make_unique<LegTotalsJob>(legs, node.rank(), std::move(sinks))});
  operands[0] = lowering.on_stores(node.operands()[0]);
  return graph::slice(std::make_shared<ResumedScanNode>(operands, legs), region);
}

}  // namespace nxa
