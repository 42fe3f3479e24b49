#include "engine/nodes/scatter.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "engine/device/crossing.hpp"
#include "engine/lowering.hpp"
#include "engine/nodes/gather.hpp"
#include "engine/nodes/sorted_scatter.hpp"
#include "engine/workspace.hpp"

namespace nxa {

ScatterNode::ScatterNode(const std::vector<NodePtr>& operands, ScatterOp op,
                         const IndexedAxis& along)
    : Node(operands[0]->dtype(), operands[0]->shape(), operands), op_(op), along_(along) {
  if (op == ScatterOp::add) {
    follow_operands_if_exact("scatter");
  } else {
    follow_operands();
  }
}

std::string ScatterNode::signature() const {
  return fmt::format("scatter {} {}", int(op_), along_.axis);
}

NodePtr ScatterNode::with_operands(std::vector<NodePtr> operands) const {
  return std::make_shared<ScatterNode>(operands, op_, along_);
}

Box ScatterNode::panel(Box box, std::int64_t first) const {
  // The host's panel stays in its cache. A device's must be worth a copy and a launch.
  const std::int64_t panel_elements = site().is_host() ? 1 << 12 : 1 << 20;
  const std::int64_t lanes = product(box.count) / box.count[along_.axis];
  box.set(along_.axis, first, std::min(rows() - first, ceil_div(panel_elements, lanes)));
  return box;
}

std::vector<Need> ScatterNode::needs(const Box& box) const {
  if (rows() == 0) return {{0, box}};
  Box all = box;
  all.set(along_.axis, 0, rows());
  return {{0, box}, {1, all}, {2, all}};
}

std::vector<Need> ScatterNode::typical_needs(const Box& box) const {
  if (rows() == 0) return {{0, box}};
  const Box first = panel(box, 0);
  const double panels = double(rows()) / double(first.count[along_.axis]);
  return {{0, box}, {1, first, panels}, {2, first, panels}};
}

Cost ScatterNode::cost(const Box& box) const {
  const std::int64_t lanes = product(box.count) / box.count[along_.axis];
  Cost cost = Node::cost(box);
  cost.add({.time = double(lanes) * double(rows()) * price::index,
            .memory = double(product(panel(box, 0).count)) * sizeof(std::int64_t)});
  return cost;
}

Grain ScatterNode::grain(std::span<const Grain> operands) const { return operands[0]; }

/// Whether tiles that stay in the CPU's last cache would look through many indices many times.
bool ScatterNode::needs_own_pass(const Box& region, const BlockLimits& limits) const {
  const double width = width_of(dtype());
  const double row = std::min(double(c_strides(region.count)[along_.axis]), 1024 / width);
  const double tile = std::min(std::min(limits.memory, 0x1p24) / width, double(limits.elements));
  const auto extent = static_cast<double>(region.count[along_.axis]);
  const double looks = extent * row / tile;
  return looks > 3 && looks * double(rows()) > extent;
}

std::vector<NodePtr> ScatterNode::lower(std::span<const NodePtr> /*alike*/, const Box& region,
                                        Lowering& lowering) const {
  if (!needs_own_pass(region, lowering.limits())) return {};
  if (!site().is_host()) lowering.note_declined(*this, "scatter: its updates must be sorted first");
  const Box domain = needs(region)[1].box;
  const Dims count{product(domain.count)};
  KeptStore places = lowering.make_store(Dtype::int64, count);
  const SortedScatter sorted(*this, region, std::move(places), lowering.make_store(dtype(), count));
  const std::int64_t runs =
      lowering.add_pass({fmt::format("sort {} updates by their place", count[0]),
                         {operands()[1], operands()[2]},
                         domain,
                         sorted.job()});
  return {sorted.result(lowering.on_stores(operands()[0]), runs)};
}

void ScatterNode::fill(Workspace& space, const Box& box, const Block& to) const {
  const int axis = along_.axis;
  space.fill(operand(), box, to);
  for (std::int64_t row = 0; row < rows();) {
    const Workspace::Scope scope(space);
    const Box part = panel(box, row);
    row += part.count[axis];
    const Block indices = indices_on_host(space, operand(1), part);
    const IndexRange range = resolve_indices(indices, along_);
    if (range.hi <= box.start[axis] || range.lo > box.last(axis)) continue;
    if (box.step[axis] > 1) count_within(indices, box, axis);
    const std::int64_t first = box.step[axis] > 1 ? 0 : box.start[axis];
    const ConstBlock updates = space.produce(operand(2), part);
    space.processor().scatter(op_, updates, axis, first, bring(space, indices, Device()), to);
  }
}

void count_within(const Block& indices, const Box& box, int axis) {
  const std::int64_t step = box.step[axis];
  for (std::int64_t& i : std::span(reinterpret_cast<std::int64_t*>(indices.data), indices.size())) {
    i -= box.start[axis];
    if (step > 1) i = i % step == 0 ? i / step : -1;
  }
}

NodePtr graph::scatter(const NodePtr& operand, const NodePtr& indices, const NodePtr& updates,
                       ScatterOp op, const IndexedAxis& along) {
  return std::make_shared<ScatterNode>(std::vector{operand, indices, updates}, op, along);
}

}  // namespace nxa
