#include "engine/nodes/map.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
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
  MapNode(const std::vector<NodePtr>& operands, const std::vector<Step>& steps)
      : Node(steps.back().dtype, operands[0]->shape(), operands),
        program_(dtypes_of(operands), steps) {
    if (!device().is_host()) choose_site();
  }

  const std::vector<Step>& steps() const { return program_.steps(); }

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
    return std::make_shared<MapNode>(operands, steps());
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
    if (!site().is_host()) return program_.launch(space, inputs, result);
    for (ConstBlock& input : inputs) input = input.permuted(order);
    program_.run(space, inputs, result.permuted(order));
  }

  Program program_;
};

/// What a chain on a device has grown to, at most.
struct KernelSize {
  int inputs = 3;  ///< The last step's.
  int steps = 1;

  /// Whether there is room for `step` in place of an input. Compile time limits the steps.
  bool take_in(const Node& step) {
    constexpr int most_steps = 64;
    const int more = inputs + static_cast<int>(step.operands().size()) - 1;
    if (more > device::most_chain_inputs || steps == most_steps) return false;
    *this = {more, steps + 1};
    return true;
  }
};

/// One node for the single steps `members`, which are in order.
NodePtr fuse_chain(const Subgraph& graph, const std::vector<int>& members,
                   const std::vector<NodePtr>& fused) {
  std::map<int, int> value_of;
  std::vector<NodePtr> inputs;
  for (const int member : members) {
    for (const int operand : graph.operands(member)) {
      if (fused[operand] && value_of.try_emplace(operand, inputs.size()).second) {
        inputs.push_back(fused[operand]);
      }
    }
  }
  std::vector<Step> steps;
  for (const int member : members) {
    Step step = static_cast<const MapNode&>(*graph.node(member)).steps().front();
    for (int& argument : step.arguments) argument = value_of.at(graph.operands(member)[argument]);
    value_of[member] = static_cast<int>(inputs.size() + steps.size());
    steps.push_back(std::move(step));
  }
  return std::make_shared<MapNode>(inputs, steps);
}

}  // namespace

bool is_chain(const Node& node) { return dynamic_cast<const MapNode*>(&node) != nullptr; }

std::vector<NodePtr> fuse(const Subgraph& graph) {
  // A step joins a chain if only that chain uses it. `last[i]` is the end of the chain of node i.
  constexpr int unused = -1;
  const auto is_map = [&](int i) { return is_chain(*graph.node(i)); };
  std::vector<int> last(graph.size(), unused);
  std::map<int, KernelSize> kernels;
  for (const int root : graph.roots()) last[root] = root;
  for (int i = graph.size() - 1; i >= 0; --i) {
    for (const int operand : graph.operands(i)) {
      const Device site = graph.node(i)->site();
      bool joins = is_map(i) && is_map(operand) && graph.node(operand)->site() == site &&
                   (last[operand] == unused || last[operand] == last[i]);
      if (joins && !site.is_host() && last[operand] == unused) {
        joins = kernels[last[i]].take_in(*graph.node(operand));
      }
      last[operand] = joins ? last[i] : operand;
    }
  }
  std::vector<std::vector<int>> members(graph.size());
  std::vector<NodePtr> fused(graph.size());
  for (int i = 0; i < graph.size(); ++i) {
    members[last[i]].push_back(i);
    if (last[i] != i) continue;
    if (is_map(i)) {
      fused[i] = fuse_chain(graph, members[i], fused);
      continue;
    }
    std::vector<NodePtr> operands;
    for (const int operand : graph.operands(i)) operands.push_back(fused[operand]);
    const bool same = operands == graph.node(i)->operands();
    fused[i] = same ? graph.node(i) : graph.node(i)->with_operands(std::move(operands));
  }
  return fused;
}

NodePtr graph::map(MapOp op, std::vector<NodePtr> operands) {
  Step step{.op = op, .dtype = map_result_dtype(op, operands.back()->dtype())};
  for (int i = 0; i < std::ssize(operands); ++i) step.arguments.push_back(i);
  return std::make_shared<MapNode>(operands, std::vector{step});
}

NodePtr graph::cast(const NodePtr& operand, Dtype dtype, Overflow overflow, std::string label) {
  if (dtype == operand->dtype()) return operand;
  const Step step{
      .overflow = overflow, .label = std::move(label), .dtype = dtype, .arguments = {0}};
  return std::make_shared<MapNode>(std::vector{operand}, std::vector{step});
}

}  // namespace nxa
