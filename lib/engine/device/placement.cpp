#include "engine/device/placement.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "device/addresses.hpp"
#include "device/kernels.hpp"
#include "engine/array_ends.hpp"
#include "engine/nodes/load.hpp"
#include "engine/workspace.hpp"

namespace nxa {
namespace {

/// The workspace does the copying, as it does for any operand that lies elsewhere.
class TransferNode final : public Node {
 public:
  TransferNode(const NodePtr& operand, Device device)
      : Node(operand->dtype(), operand->shape(), {operand}) {
    place_on(device);
  }

  NodeTraits traits() const override { return {.transfers = true}; }

  std::string signature() const override { return "to " + device().id(); }

  NodePtr with_operands(std::vector<NodePtr> operands) const override {
    return graph::to(operands[0], device());
  }

  NodePtr absorb(const Move& move, const Dims& moved_shape) const override {
    const NodePtr moved = operand().absorb(move, moved_shape);
    return moved ? graph::to(moved, device()) : nullptr;
  }

  bool awaits_source() const override { return operand().awaits_source(); }

  ConstBlock produce(Workspace& space, const Box& box) const override {
    return space.produce(operand(), box);
  }

  void fill(Workspace& space, const Box& box, const Block& to) const override {
    space.fill(operand(), box, to);
  }
};

class ResidentNode final : public LoadNode {
 public:
  ResidentNode(const std::shared_ptr<ArraySource>& source, Layout layout)
      : LoadNode(source, layout.shape()), source_(source), layout_(std::move(layout)) {
    place_on(source->array().device());
  }

  std::string signature() const override {
    return fmt::format("resident {} {} {}", layout_.strides(), layout_.offset(),
                       LoadNode::signature());
  }

  NodePtr with_operands(std::vector<NodePtr> /*operands*/) const override {
    return std::make_shared<ResidentNode>(*this);
  }

  NodePtr absorb(const Move& move, const Dims& /*shape*/) const override {
    const std::optional<Layout> moved = layout_after(layout_, move);
    return moved ? std::make_shared<ResidentNode>(source_, *moved) : nullptr;
  }

  Cost cost(const Box& box) const override {
    return {.time = price::call, .memory = is_sub_byte(dtype()) ? double(bytes_of(box)) : 0};
  }

  ConstBlock produce(Workspace& space, const Box& box) const override {
    const std::byte* origin =
        &space.state(this, [&] { return device::addresses_of(source_->array().buffer()); });
    const Layout part = layout_of_box(layout_, box);
    if (!is_sub_byte(dtype())) return block_at(origin, dtype(), part);
    const Block spread = space.allocate(dtype(), box.count);
    device::unpack_block(device().driver(), origin, {part.strides(), part.offset()}, spread);
    return spread;
  }

  void fill(Workspace& space, const Box& box, const Block& to) const override {
    Node::fill(space, box, to);  // NOLINT(bugprone-parent-virtual-call): the host reads nothing.
  }

 private:
  std::shared_ptr<ArraySource> source_;
  Layout layout_;
};

}  // namespace

NodePtr graph::to(const NodePtr& operand, Device device) {
  return operand->device() == device ? operand : std::make_shared<TransferNode>(operand, device);
}

NodePtr load_from_device(const Array& array) {
  return std::make_shared<ResidentNode>(std::make_shared<ArraySource>(array), array.layout());
}

bool is_host_constant(const Node& node) {
  const Layout* flat = node.positions();
  const auto repeats = [](std::int64_t stride) { return stride == 0; };
  return flat != nullptr && std::ranges::all_of(flat->strides(), repeats);
}

}  // namespace nxa
