// The layout of a spill that is written in one order and read in another.
#pragma once

#include "engine/plan/draft.hpp"
#include "nxa/options.hpp"

namespace nxa {

/// What the largest blocks in which `region` of the draft's root is cheap to make have in common
/// with `wanted`, the shape in which it will be read. Empty if the spill should not be tiled.
[[nodiscard]] Dims spill_tile(const Draft& draft, const Box& region, const Dims& wanted,
                              const Options& options);

}  // namespace nxa
