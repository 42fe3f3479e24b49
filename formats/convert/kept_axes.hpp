#pragma once

#include <optional>
#include <vector>

#include "engine/graph.hpp"

namespace nxa {

/// For each axis of a result, the input's axis whose coordinates still describe it.
using KeptAxes = std::vector<std::optional<int>>;

/// An axis is kept if each of its indices is computed from the same index of the input's axis, and
/// it has not changed places with another. `input` is not a FlatSource, into which moves vanish.
[[nodiscard]] KeptAxes kept_axes(const NodePtr& result, const Source& input);

}  // namespace nxa
