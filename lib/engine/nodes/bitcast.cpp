#include <algorithm>
#include <cstdint>

#include "engine/node.hpp"
#include "engine/workspace.hpp"

namespace nxa {
namespace {

class BitcastNode final : public Node {
 public:
  BitcastNode(const NodePtr& operand, Dtype dtype)
      : Node(dtype, shape_after_bitcast(operand->shape(), operand->dtype(), dtype), {operand}) {
    follow_operands();
  }

  std::string signature() const override { return "bitcast"; }

  NodePtr with_operands(std::vector<NodePtr> operands) const override {
    return std::make_shared<BitcastNode>(operands[0], dtype());
  }

  std::vector<Need> needs(const Box& box) const override { return {{0, operand_box(box)}}; }

  Cost cost(const Box& box) const override {
    Box all_parts = box;
    if (narrows()) all_parts.count.back() = shape().back();
    return Node::cost(all_parts);
  }

  Grain grain(std::span<const Grain> operands) const override {
    Grain grain(rank());
    for (int axis = 0; axis < std::min(rank(), operand().rank()); ++axis) {
      grain.coarsen(axis, operands[0], axis);
    }
    if (narrows()) grain.size.back() = shape().back();
    return grain;
  }

  ConstBlock produce(Workspace& space, const Box& box) const override {
    ConstBlock block = space.produce(operand(), operand_box(box));
    if (rank() == operand().rank()) {
      // A complex64 may lie where a device cannot read a float64.
      const bool fits = site().is_host() || is_aligned(block.data);
      if (!fits) block = copy_of(space, block);
      block.dtype = dtype();
      return block;
    }
    Dims whole = box.count;
    if (narrows()) whole.back() = shape().back();
    block = dense_block(recast(space, space.densify(block), product(whole)), dtype(), whole);
    if (narrows()) {
      block.data += box.start.back() * width_of(dtype());
      block.strides.back() = box.step.back();
      block.shape = box.count;
    }
    return block;
  }

 private:
  bool narrows() const { return rank() > operand().rank(); }

  Box operand_box(Box box) const {
    if (narrows()) {
      for (Dims* dims : {&box.start, &box.count, &box.step}) dims->pop_back();
    } else if (rank() < operand().rank()) {
      box.start.push_back(0);
      box.count.push_back(operand().shape().back());
      box.step.push_back(1);
    }
    return box;
  }

  /// The bits of a dense block as `count` elements of this dtype.
  const std::byte* recast(Workspace& space, const ConstBlock& from, std::int64_t count) const {
    const std::byte* bits = from.data;
    const std::int64_t bytes = packed_bytes(dtype(), count);
    if (is_sub_byte(from.dtype)) {
      std::byte* packed = space.allocate(bytes);
      space.processor().pack(from, packed);
      bits = packed;
    }
    if (is_sub_byte(dtype())) {
      const Block spread = space.allocate(dtype(), {count});
      space.processor().unpack(bits, spread);
      return spread.data;
    }
    return is_aligned(bits) ? bits : copy_of(space, from).data;
  }

  bool is_aligned(const std::byte* bits) const {
    return reinterpret_cast<std::uintptr_t>(bits) % alignment_of(dtype()) == 0;
  }

  static ConstBlock copy_of(Workspace& space, const ConstBlock& block) {
    const Block copy = space.allocate(block.dtype, block.shape);
    space.processor().copy(block, copy);
    return copy;
  }
};

}  // namespace

NodePtr graph::bitcast(const NodePtr& operand, Dtype dtype) {
  return dtype == operand->dtype() ? operand : std::make_shared<BitcastNode>(operand, dtype);
}

}  // namespace nxa
