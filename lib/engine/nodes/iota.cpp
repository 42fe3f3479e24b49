#include "array/move.hpp"
#include "base/fail.hpp"
#include "engine/node.hpp"
#include "engine/workspace.hpp"

namespace nxa {
namespace {

/// A linear function of the index.
class IotaNode final : public Node {
 public:
  IotaNode(const Dims& shape, Affine value)
      : Node(Dtype::int64, shape, {}), value_(std::move(value)) {}

  std::string signature() const override {
    return fmt::format("iota {} {}", value_.strides, value_.offset);
  }

  NodePtr with_operands(std::vector<NodePtr> /*operands*/) const override {
    return std::make_shared<IotaNode>(*this);
  }

  NodePtr absorb(const Move& move, const Dims& moved_shape) const override {
    const std::optional<Affine> moved = affine_after(shape(), value_, move);
    return moved ? std::make_shared<IotaNode>(moved_shape, *moved) : nullptr;
  }

  ConstBlock produce(Workspace& space, const Box& box) const override {
    const Affine part = *affine_after(shape(), value_, Slice{box.start, box.count, box.step});
    const Block block = space.allocate(dtype(), box.count);
    auto* values = reinterpret_cast<std::int64_t*>(block.data);
    values[0] = part.offset;
    std::int64_t done = 1;  // The elements whose outer indices are all 0.
    for (int axis = rank() - 1; axis >= 0; --axis) {
      const std::int64_t step = part.strides[axis];
      const std::int64_t count = box.count[axis];
      if (done == 1) {
        for (std::int64_t i = 1; i < count; ++i) values[i] = values[0] + i * step;
      } else {
        for (std::int64_t i = 1; i < count; ++i) {
          for (std::int64_t j = 0; j < done; ++j) values[i * done + j] = values[j] + i * step;
        }
      }
      done *= count;
    }
    return block;
  }

 private:
  Affine value_;
};

}  // namespace

NodePtr graph::iota(const Dims& shape) {
  return std::make_shared<IotaNode>(shape, Affine{Layout(shape).strides()});
}

}  // namespace nxa
