#pragma once

#include <vector>

#include "engine/subgraph.hpp"

namespace nxa {

/// Whether the node is one or more elementwise operations.
[[nodiscard]] bool is_chain(const Node& node);

/// The graph's nodes, by number, after each chain of elementwise operations has become one node.
/// A node inside a chain is null.
[[nodiscard]] std::vector<NodePtr> fuse(const Subgraph& graph);

}  // namespace nxa
