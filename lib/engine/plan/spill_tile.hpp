// The layout of a spill that is written in one order and read in another.
#pragma once

#include "engine/pieced_store.hpp"
#include "engine/plan/draft.hpp"
#include "nxa/options.hpp"

namespace nxa {

/// What the largest blocks in which `region` of the draft's root is cheap to make have in common
/// with `wanted`, the shape in which it will be read. Empty if the spill should not be tiled.
[[nodiscard]] Dims spill_tile(const Draft& draft, const Box& region, const Dims& wanted,
                              const Options& options);

/// Pieces in place of that tile, if the two passes would else read much more than they need.
[[nodiscard]] std::optional<Piecing> spill_pieces(const Draft& draft, const Box& region,
                                                  const Dims& wanted, const Dims& tile,
                                                  const Options& options);

}  // namespace nxa
