#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/fail.hpp"
#include "device/kernels.hpp"
#include "engine/device/placement.hpp"
#include "engine/nodes/program.hpp"
#include "engine/workspace.hpp"

namespace nxa {
namespace {

/// The order in memory of the first input that repeats no element; else C order.
Dims walking_order(std::span<const ConstBlock> inputs) {
  for (const ConstBlock& input : inputs) {
    Dims order = memory_order(input.strides);
    std::int64_t outer = -1;
    const auto repeats = [&](std::int64_t axis) {
      const std::int64_t stride = std::abs(input.strides[axis]);
      return input.shape[axis] > 1 && (stride == 0 || std::exchange(outer, stride) == stride);
    };
    if (std::ranges::none_of(order, repeats)) return order;
  }
  return all_axes(inputs[0].rank());
}

std::vector<Dtype> dtypes_of(const std::vector<NodePtr>& nodes) {
  std::vector<Dtype> dtypes;
  dtypes.reserve(nodes.size());
  for (const NodePtr& node : nodes) dtypes.push_back(node->dtype());
  return dtypes;
}

class MapNode final : public Node {
 public:
  MapNode(std::vector<NodePtr> operands, const Dims& shape, std::shared_ptr<const Program> program)
      : Node(program->steps().back().dtype, shape, std::move(operands)),
        program_(std::move(program)) {
    if (!device().is_host()) choose_site();
  }

  std::span<const Step> steps() const override { return program_->steps(); }

  std::string signature() const override {
    std::string text = "map";
    for (const Step& step : steps()) {
      text +=
          fmt::format(" {} {} {} {} '{}'", step.op ? int(*step.op) : -1, int(step.overflow),
                      step.dtype, Dims(step.arguments.begin(), step.arguments.end()), step.label);
    }
    return text;
  }

  NodePtr with_operands(std::vector<NodePtr> operands) const override {
    return std::make_shared<MapNode>(std::move(operands), shape(), program_);
  }

  Cost cost(const Box& box) const override {
    Cost cost = Node::cost(box);
    cost.time *= static_cast<double>(1 + steps().size());
    return cost;
  }

  ConstBlock produce(Workspace& space, const Box& box) const override {
    std::vector<ConstBlock> inputs = produce_inputs(space, box);
    const Dims order = walking_order(inputs);
    const Block result{space.allocate(bytes_of(box)), dtype(), box.count,
                       dense_strides(box.count, order)};
    run(space, inputs, order, result);
    return result;
  }

  void fill(Workspace& space, const Box& box, const Block& to) const override {
    std::vector<ConstBlock> inputs = produce_inputs(space, box);
    run(space, inputs, walking_order(inputs), to);
  }

 private:
  void choose_site() {
    std::vector<Dtype> dtypes = dtypes_of(operands());
    for (const Step& step : steps()) {
      const Dtype from = dtypes[step.arguments.back()];
      follow_operands(step.op ? device::name_of(*step.op) : "a cast", from,
                      device::obstacle_to_step(device().driver().properties(), step, from));
      if (site().is_host()) return;
      dtypes.push_back(step.dtype);
    }
  }

  std::vector<ConstBlock> produce_inputs(Workspace& space, const Box& box) const {
    std::vector<ConstBlock> inputs;
    inputs.reserve(operands().size());
    for (const NodePtr& operand : operands()) {
      const Device where = site().is_host() || is_host_constant(*operand) ? Device() : site();
      inputs.push_back(space.on(where, [&] { return space.produce(*operand, box); }));
    }
    return inputs;
  }

  void run(Workspace& space, std::vector<ConstBlock>& inputs, const Dims& order,
           const Block& result) const {
    if (!site().is_host()) return program_->launch(space, inputs, result);
    for (ConstBlock& input : inputs) input = input.permuted(order);
    program_->run(space, inputs, result.permuted(order));
  }

  std::shared_ptr<const Program> program_;
};

}  // namespace

NodePtr graph::chain(const std::vector<NodePtr>& operands, std::vector<Step> steps) {
  return std::make_shared<MapNode>(
      operands, operands[0]->shape(),
      std::make_shared<Program>(dtypes_of(operands), std::move(steps)));
}

NodePtr graph::map(MapOp op, std::vector<NodePtr> operands) {
  Step step{.op = op, .dtype = map_result_dtype(op, operands.back()->dtype())};
  for (int i = 0; i < std::ssize(operands); ++i) step.arguments.push_back(i);
  return chain(operands, {step});
}

NodePtr graph::guard(const NodePtr& failed, Message failure) {
  // True becomes -1, which is outside the range of the cast that follows.
  const NodePtr negative = map(MapOp::neg, {cast(failed, Dtype::int32)});
  const Step step{.overflow = Overflow::error,
                  .failure = std::make_shared<const Message>(std::move(failure)),
                  .label = "guard",
                  .dtype = Dtype::uint8,
                  .arguments = {0}};
  return cast(chain({negative}, {step}), Dtype::boolean);
}

NodePtr graph::cast(const NodePtr& operand, Dtype dtype, Overflow overflow, std::string label) {
  if (dtype == operand->dtype()) return operand;
  const Step step{
      .overflow = overflow, .label = std::move(label), .dtype = dtype, .arguments = {0}};
  return chain({operand}, {step});
}

}  // namespace nxa
