#include "engine/nodes/scatter.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "engine/device/crossing.hpp"
#include "engine/nodes/gather.hpp"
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
