#pragma once

#include <vector>

#include "engine/subgraph.hpp"

namespace nxa {

/// The graph's nodes, by number, after each chain of elementwise operations has become one node.
/// A node inside a chain is null.
[[nodiscard]] std::vector<NodePtr> fuse(const Subgraph& graph);

}  // namespace nxa
