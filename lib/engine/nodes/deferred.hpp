#pragma once

#include "engine/node.hpp"

namespace nxa {

/// A move of a node that awaits its source. How it is best made depends on that source, so it is
/// made when the operand is replaced.
[[nodiscard]] NodePtr pending_move(const NodePtr& operand, const Move& move);

}  // namespace nxa
