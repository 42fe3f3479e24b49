// A gather of many small items from an axis that is far longer than memory, which reads that axis
// once. The indices are cut into *runs*, and the axis into *slabs*. One pass orders each run by
// slab. A second goes through the slabs, and picks what every run wants of each. The result then
// puts each run's items back in the order of its indices.
#pragma once

#include "engine/lowering.hpp"
#include "engine/nodes/gather.hpp"

namespace nxa {

/// Whether that is less work than for each block of indices to read for itself.
[[nodiscard]] bool sweeping_pays(const GatherNode& node, const Box& region,
                                 const BlockLimits& limits);

/// Adds the two passes, and gives the region.
[[nodiscard]] NodePtr swept_gather(const GatherNode& node, const Box& region, Lowering& lowering);

}  // namespace nxa
