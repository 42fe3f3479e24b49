#pragma once

#include "engine/node.hpp"

namespace nxa {

/// The node after `move`, or null for a reshape that would have to merge some of its axes.
[[nodiscard]] NodePtr view_of(const NodePtr& operand, const Move& move);

}  // namespace nxa
