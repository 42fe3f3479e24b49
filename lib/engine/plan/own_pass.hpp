// The nodes that a tile cannot make along the way.
#pragma once

#include "engine/nodes/scatter.hpp"
#include "engine/plan/blocking.hpp"

namespace nxa {

/// Whether `region` of the node should be made by a job of its own kind, and kept.
[[nodiscard]] bool needs_own_pass(const Node& node, const Box& region, const BlockLimits& limits);

/// Whether tiles that stay in the CPU's last cache would look through many indices many times.
[[nodiscard]] bool needs_sorting(const ScatterNode& scatter, const Box& region,
                                 const BlockLimits& limits);

}  // namespace nxa
