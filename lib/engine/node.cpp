#include "engine/node.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "base/fail.hpp"
#include "device/kernels.hpp"
#include "engine/lowering.hpp"
#include "engine/workspace.hpp"

namespace nxa {

void Grain::coarsen(int axis, const Grain& other, int other_axis) {
  if (other.size[other_axis] <= size[axis]) return;
  size[axis] = other.size[other_axis];
  phase[axis] = other.phase[other_axis];
}

void Grain::follow(int axis, const Grain& other, int other_axis, std::int64_t start,
                   std::int64_t step) {
  const std::int64_t period = other.size[other_axis];
  const std::int64_t into = ((start - other.phase[other_axis]) % period + period) % period;
  size[axis] = std::abs(step) < period ? period / std::gcd(period, step) : 1;
  phase[axis] = ceil_div(step > 0 ? period - into : into + 1, std::abs(step)) % size[axis];
}

Node::Node(Dtype dtype, Dims shape, std::vector<NodePtr> operands)
    : dtype_(dtype), shape_(std::move(shape)), operands_(std::move(operands)) {
  check_shape(shape_);
  for (const NodePtr& operand : operands_) {
    depth_ = std::max(depth_, operand->depth_ + 1);
    if (device_.is_host()) device_ = operand->device_;
  }
  if (depth_ > graph::max_depth) {
    fail("the expression is longer than the limit of {} steps in a row", graph::max_depth);
  }
}

void Node::follow_operands(std::string_view operation, Dtype dtype, std::string_view obstacle) {
  site_ = obstacle.empty() ? device_ : Device();
  if (site_ != device_) declined_ = fmt::format("{} of {}: {}", operation, dtype, obstacle);
}

void Node::follow_operands_if_exact(std::string_view operation) {
  if (device_.is_host()) return;
  follow_operands(operation, dtype_,
                  device::obstacle_to_arithmetic(device_.driver().properties(), dtype_));
}

NodePtr Node::absorb(const Move& /*move*/, const Dims& /*shape*/) const { return nullptr; }

const std::shared_ptr<Source>& Node::source() const {
  static const std::shared_ptr<Source> none;
  return none;
}

std::vector<Need> Node::needs(const Box& box) const {
  std::vector<Need> all;
  all.reserve(operands_.size());
  for (int i = 0; i < std::ssize(operands_); ++i) all.push_back({i, box});
  return all;
}

Cost Node::cost(const Box& box) const {
  return {.time = price::call + price::compute_byte * static_cast<double>(bytes_of(box)),
          .memory = static_cast<double>(bytes_of(box))};
}

Grain Node::grain(std::span<const Grain> operands) const {
  Grain grain(rank());
  for (const Grain& other : operands) {
    if (other.size.size() != rank()) continue;
    for (int axis = 0; axis < rank(); ++axis) grain.coarsen(axis, other, axis);
  }
  return grain;
}

bool Node::needs_own_pass(const Box& /*region*/, const BlockLimits& /*limits*/) const {
  return false;
}

std::string Node::pass_key(const Box& /*region*/) const { return ""; }

std::vector<NodePtr> Node::lower(std::span<const NodePtr> /*alike*/, const Box& /*region*/,
                                 Lowering& /*lowering*/) const {
  return {};
}

std::optional<PassRequest> Node::pass_into(const std::shared_ptr<Sink>& /*sink*/,
                                           const BlockLimits& /*limits*/) const {
  return std::nullopt;
}

ConstBlock Node::produce(Workspace& space, const Box& box) const {
  const Block block = space.allocate(dtype_, box.count);
  fill(space, box, block);
  return block;
}

void Node::fill(Workspace& space, const Box& box, const Block& to) const {
  space.processor().copy(produce(space, box), to);
}

Dtype graph::dtype_of(const NodePtr& node) { return node->dtype(); }
const Dims& graph::shape_of(const NodePtr& node) { return node->shape(); }

}  // namespace nxa
