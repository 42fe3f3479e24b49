#pragma once

#include "engine/node.hpp"

namespace nxa {

/// Whether `node` holds the partial products that a matrix product with a long inner axis is the
/// sum of. That sum should have a pass of its own, whose tasks share out the parts.
[[nodiscard]] bool is_partial_products(const Node& node);

}  // namespace nxa
