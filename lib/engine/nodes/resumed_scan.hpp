#pragma once

#include "engine/lowering.hpp"
#include "engine/nodes/reduce.hpp"

namespace nxa {

/// A scan that is too large to keep. It adds a pass that keeps only the totals at every so many
/// indices, and gives a node that goes on from the nearest of those, with the same bits.
[[nodiscard]] NodePtr resumed_scan(const ScanNode& node, const Box& region, Lowering& lowering);

}  // namespace nxa
