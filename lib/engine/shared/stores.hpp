// Stores that the ranks of a team write together. Each rank keeps what it has made, and hands that
// to those who ask. To the planner they look as the stores of one process do, so that its plan, and
// with it the bits, are the same.
#pragma once

#include "engine/store.hpp"
#include "team/team.hpp"

namespace nxa {

/// In place of a memory store. A rank that reads it first fetches all that it lacks.
[[nodiscard]] KeptStore copied_store(Dtype dtype, const Dims& shape);

/// In place of a spill, which is tiled unless `tile` is empty. A rank holds up to `memory` bytes of
/// its part in memory, and the rest in its own $TMPDIR.
[[nodiscard]] KeptStore spread_store(Dtype dtype, const Dims& shape, const Dims& tile,
                                     std::int64_t memory);

/// A reply is no larger, so that many can be under way.
inline constexpr std::int64_t most_reply_bytes = 1 << 20;
inline constexpr std::int64_t replies_abreast = 16;

}  // namespace nxa
