#pragma once

#include "engine/node.hpp"

namespace nxa {

/// The node after `move`, or null for a reshape that would have to merge some of its axes.
[[nodiscard]] NodePtr view_of(const NodePtr& operand, const Move& move);

/// An array of `shape` of which only the elements in `region` exist: those of `part`.
[[nodiscard]] NodePtr region_of(const Dims& shape, const Box& region, const NodePtr& part);

}  // namespace nxa
