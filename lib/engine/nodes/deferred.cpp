// The nodes that stand in for a source until it is opened. They never reach the planner.
#include "engine/nodes/deferred.hpp"

#include <utility>

#include "base/fail.hpp"

namespace nxa {
namespace {

class DeferredNode final : public Node {
 public:
  DeferredNode(Dtype dtype, const Dims& shape, std::function<std::shared_ptr<Source>()> open)
      : Node(dtype, shape, {}), open_(std::move(open)) {}

  bool awaits_source() const override { return true; }

  std::shared_ptr<Source> open_source() const override {
    std::shared_ptr<Source> source = open_();
    const SourceTraits& traits = source->traits();
    if (traits.dtype != dtype() || traits.layout.shape() != shape()) {
      fail("{}: it opened as {} {}, but was listed as {} {}", traits.name, traits.dtype,
           traits.layout.shape(), dtype(), shape());
    }
    return source;
  }

  std::string signature() const override {
    return fmt::format("deferred {}", static_cast<const void*>(this));
  }

  NodePtr with_operands(std::vector<NodePtr> /*operands*/) const override {
    return std::make_shared<DeferredNode>(*this);
  }

  void fill(Workspace& /*space*/, const Box& /*box*/, const Block& /*to*/) const override {
    fail("an array was read before it was opened");
  }

 private:
  std::function<std::shared_ptr<Source>()> open_;
};

class PendingMoveNode final : public Node {
 public:
  PendingMoveNode(const NodePtr& operand, const Move& move)
      : Node(operand->dtype(), shape_after(operand->shape(), move), {operand}), move_(move) {}

  bool awaits_source() const override { return true; }

  std::string signature() const override {
    return fmt::format("pending move {}", static_cast<const void*>(this));
  }

  NodePtr with_operands(std::vector<NodePtr> operands) const override {
    return graph::move(operands[0], move_);
  }

  std::vector<Need> needs(const Box& /*box*/) const override {
    return {{0, whole_box(operand().shape())}};
  }

  void fill(Workspace& /*space*/, const Box& /*box*/, const Block& /*to*/) const override {
    fail("an array was read before it was opened");
  }

 private:
  Move move_;
};

}  // namespace

NodePtr pending_move(const NodePtr& operand, const Move& move) {
  return std::make_shared<PendingMoveNode>(operand, move);
}

NodePtr graph::deferred(Dtype dtype, const Dims& shape,
                        std::function<std::shared_ptr<Source>()> open) {
  return std::make_shared<DeferredNode>(dtype, shape, std::move(open));
}

}  // namespace nxa
