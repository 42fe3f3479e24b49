#include <utility>

#include "engine/node.hpp"
#include "engine/workspace.hpp"

namespace nxa {
namespace {

class ApplyNode final : public Node {
 public:
  ApplyNode(const NodePtr& operand, Dtype dtype, std::string name, graph::HostFunction function)
      : Node(dtype, operand->shape(), {operand}),
        name_(std::move(name)),
        function_(std::move(function)) {}

  std::string signature() const override { return "apply " + name_; }

  NodePtr with_operands(std::vector<NodePtr> operands) const override {
    return std::make_shared<ApplyNode>(operands[0], dtype(), name_, function_);
  }

  Cost cost(const Box& box) const override {
    const auto elements = static_cast<double>(product(box.count));
    Cost cost = Node::cost(box);
    cost.add(
        {.time = elements * price::scalar_step, .memory = elements * width_of(operand().dtype())});
    return cost;
  }

  void fill(Workspace& space, const Box& box, const Block& to) const override {
    const ConstBlock values = space.densify(space.produce(operand(), box));
    space.write_densely(
        to, [&](const Block& dense) { function_(values.data, dense.data, dense.size()); });
  }

 private:
  std::string name_;
  graph::HostFunction function_;
};

}  // namespace

NodePtr graph::apply(const NodePtr& operand, Dtype dtype, std::string name, HostFunction function) {
  return std::make_shared<ApplyNode>(operand, dtype, std::move(name), std::move(function));
}

}  // namespace nxa
