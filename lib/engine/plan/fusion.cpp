#include "engine/plan/fusion.hpp"

#include <map>
#include <utility>

#include "device/kernels.hpp"
#include "engine/plan/stencils.hpp"

namespace nxa {
namespace {

/// What a chain on a device has grown to, at most.
struct KernelSize {
  int inputs = most_arguments;  ///< The last step's.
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
    Step step = graph.node(member)->steps().front();
    for (int& argument : step.arguments) argument = value_of.at(graph.operands(member)[argument]);
    value_of[member] = static_cast<int>(inputs.size() + steps.size());
    steps.push_back(std::move(step));
  }
  return graph::chain(inputs, std::move(steps));
}

}  // namespace

std::vector<NodePtr> fuse(const Subgraph& graph) {
  // A step joins a chain if only that chain uses it. `last[i]` is the end of the chain of node i.
  constexpr int unused = -1;
  const auto is_map = [&](int i) { return !graph.node(i)->steps().empty(); };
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
      fused[i] = with_shifts_joined(fuse_chain(graph, members[i], fused));
      continue;
    }
    std::vector<NodePtr> operands;
    for (const int operand : graph.operands(i)) operands.push_back(fused[operand]);
    const bool same = operands == graph.node(i)->operands();
    fused[i] = same ? graph.node(i) : graph.node(i)->with_operands(std::move(operands));
  }
  return fused;
}

}  // namespace nxa
