#include "engine/subgraph.hpp"

#include <array>
#include <memory_resource>
#include <string>

#include "base/fail.hpp"

namespace nxa {

Subgraph::Subgraph(std::span<const NodePtr> roots,
                   const std::function<bool(const Node&)>& is_leaf) {
  struct Visit {
    const NodePtr* node;
    std::vector<int> operands;  // The numbers of those that are done.
  };
  // Most graphs are a few nodes, and may come by the thousand.
  std::array<std::byte, 1024> scratch;
  std::pmr::monotonic_buffer_resource memory(scratch.data(), scratch.size());
  std::pmr::unordered_map<const Node*, int> numbers(&memory);
  std::pmr::vector<Visit> path(&memory);  // Not recursion: a graph can be thousands of nodes deep.
  for (const NodePtr& root : roots) {
    path.push_back({&root, {}});
    while (!path.empty()) {
      Visit& visit = path.back();
      const Node& node = **visit.node;
      if (!numbers.contains(&node)) {
        if (visit.operands.size() < node.operands().size() && !(is_leaf && is_leaf(node))) {
          path.push_back({&node.operands()[visit.operands.size()], {}});
          continue;
        }
        numbers.emplace(&node, size());
        nodes_.push_back(*visit.node);
        operands_.push_back(std::move(visit.operands));
        uses_.push_back(0);
      }
      path.pop_back();
      const int number = numbers.at(&node);
      ++uses_[number];
      (path.empty() ? roots_ : path.back().operands).push_back(number);
    }
  }
}

std::vector<NodePtr> Subgraph::rewrite(const std::function<NodePtr(int, NodePtr)>& change) const {
  std::vector<NodePtr> changed;
  changed.reserve(nodes_.size());
  for (int i = 0; i < size(); ++i) {
    std::vector<NodePtr> operands;
    for (const int operand : operands_[i]) operands.push_back(changed[operand]);
    const bool same = operands.empty() || operands == nodes_[i]->operands();
    changed.push_back(change(i, same ? nodes_[i] : nodes_[i]->with_operands(std::move(operands))));
  }
  return changed;
}

NodePtr EqualNodes::first_like(const NodePtr& node) {
  std::string key = fmt::format("{} {}", node->dtype(), node->shape());
  for (const NodePtr& operand : node->operands()) {
    key += fmt::format(" {}", static_cast<const void*>(operand.get()));
  }
  return known_.try_emplace(key + ": " + node->signature(), node).first->second;
}

NodePtr share_equal_nodes(const NodePtr& root) {
  EqualNodes equal;
  const auto share = [&](int /*number*/, const NodePtr& node) { return equal.first_like(node); };
  return Subgraph({&root, 1}).rewrite(share).back();
}

}  // namespace nxa
