#pragma once

#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "engine/subgraph.hpp"

namespace nxa {

/// What earlier passes have stored.
struct Stored {
  std::unordered_map<const Node*, NodePtr> nodes;
  std::unordered_map<const Source*, std::shared_ptr<FlatSource>> sources;
};

/// The graph that one pass would run: stores stand in for what they hold, and chains are fused.
struct Draft {
  std::vector<NodePtr> roots;
  Subgraph graph;

  /// For each node, the one of the original graph that it computes; null for a part of a store.
  std::vector<NodePtr> origins;
};

[[nodiscard]] Draft make_draft(std::span<const NodePtr> originals, const Stored& stored,
                               bool fuse_chains);

}  // namespace nxa
