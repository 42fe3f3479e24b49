#pragma once

#include <functional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/node.hpp"

namespace nxa {

/// Some nodes and all below them, numbered so that operands come before their consumers.
class Subgraph {
 public:
  /// Goes no further down from a node for which `is_leaf` holds.
  explicit Subgraph(std::span<const NodePtr> roots,
                    const std::function<bool(const Node&)>& is_leaf = nullptr);

  [[nodiscard]] int size() const { return static_cast<int>(nodes_.size()); }
  [[nodiscard]] const NodePtr& node(int i) const { return nodes_[i]; }
  [[nodiscard]] const std::vector<NodePtr>& nodes() const { return nodes_; }
  [[nodiscard]] const std::vector<int>& roots() const { return roots_; }
  [[nodiscard]] const std::vector<int>& operands(int i) const { return operands_[i]; }

  /// How often node `i` is an operand or a root.
  [[nodiscard]] int uses(int i) const { return uses_[i]; }

  /// For each node, `change` of its number and of the node on its changed operands.
  [[nodiscard]] std::vector<NodePtr> rewrite(
      const std::function<NodePtr(int, NodePtr)>& change) const;

 private:
  std::vector<NodePtr> nodes_;
  std::vector<std::vector<int>> operands_;
  std::vector<int> uses_;
  std::vector<int> roots_;
};

/// Finds equal nodes, among those whose equal operands are one already.
class EqualNodes {
 public:
  /// The first that it was shown of the nodes that equal this one.
  [[nodiscard]] NodePtr first_like(const NodePtr& node);

 private:
  std::unordered_map<std::string, NodePtr> known_;
};

/// The same graph, in which equal nodes are one.
[[nodiscard]] NodePtr share_equal_nodes(const NodePtr& root);

}  // namespace nxa
