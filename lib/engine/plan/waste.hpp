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

/// Indices would read a copy of such a file in just as many scraps.
[[nodiscard]] bool is_file_read_by_index(const Subgraph& graph, int node);

/// Whether a large matrix product would have too few tasks to keep many threads busy.
[[nodiscard]] bool idles_in_a_product(const Subgraph& graph, const Box& domain,
                                      const Blocking& blocking);

}  // namespace nxa
