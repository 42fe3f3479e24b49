#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "engine/plan/blocking.hpp"
#include "engine/run/pass.hpp"

namespace nxa {

/// The sources of the graph's load nodes, each once.
[[nodiscard]] std::vector<std::shared_ptr<Source>> sources_of(const Subgraph& graph);

[[nodiscard]] std::int64_t largest_chunk_bytes(const Subgraph& graph);

/// How many reads its sources want in flight; 1 unless one is remote.
[[nodiscard]] int reads_abreast(const Subgraph& graph);

/// The positions that each task of the pass needs of a sequential source; nothing if the tasks
/// would have to go back, or one would hold more than `most_bytes`.
[[nodiscard]] std::optional<std::vector<Span>> stream_spans(const Pass& pass, const Subgraph& graph,
                                                            const Source& source,
                                                            double most_bytes);

/// Sets the pass's tasks in flight, its caches, and the memory and reading that they come to.
void grant_memory(Pass& pass, const Subgraph& graph, const Blocking& blocking, int threads,
                  std::int64_t budget);

}  // namespace nxa
