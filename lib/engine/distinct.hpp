#pragma once

#include <optional>

#include "engine/graph.hpp"
#include "nxa/options.hpp"

namespace nxa {

/// Reads values of an ordered dtype once, and gives those whose bits differ, sorted, with at most
/// one NaN. It stops, and gives nothing, as soon as they are too many to hold.
[[nodiscard]] std::optional<Array> few_distinct(const NodePtr& values, const Options& options);

}  // namespace nxa
