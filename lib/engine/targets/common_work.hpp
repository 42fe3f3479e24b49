#pragma once

#include <cstddef>
#include <vector>

#include "engine/lowering.hpp"
#include "engine/plan/planner.hpp"

namespace nxa {

/// Each of a graph's roots is then a bit of a word.
inline constexpr std::size_t most_sharing_targets = 64;

/// The parts of nodes that are best made once for several of the graph's roots, as far as they fit
/// `room` bytes: a kept or reduced node that several use, and nodes that can share a pass. Nothing
/// is chosen that needs a pipe, or an array that is not open.
[[nodiscard]] std::vector<NodePart> common_work(const Subgraph& graph, const BlockLimits& limits,
                                                double room);

}  // namespace nxa
