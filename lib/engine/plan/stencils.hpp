#pragma once

#include "engine/node.hpp"

namespace nxa {

/// If `node` is a chain that takes shifted views of one node, as `x[1:] - x[:-1]` does: the same,
/// but it has that node made once, over all that they need. Else each such stage would ask for more
/// boxes than the one after it.
[[nodiscard]] NodePtr with_shifts_joined(const NodePtr& node);

}  // namespace nxa
