#pragma once

#include <functional>
#include <optional>

#include "engine/plan/blocking.hpp"

namespace nxa {

/// The node that it would pay most to materialise before a pass that is cut up in this way, if any:
/// one whose chunks are decoded, whose values are computed or whose file is read in scraps, several
/// times over. `bytes_to_keep` says what a node would take, or nothing if it may not be chosen.
/// Up to `room` bytes would be kept in memory.
[[nodiscard]] std::optional<int> node_worth_keeping(
    const Subgraph& graph, const Box& domain, const Blocking& blocking, double room,
    const std::function<std::optional<double>(int)>& bytes_to_keep);

}  // namespace nxa
