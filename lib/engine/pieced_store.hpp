// A spill for a writer and a reader whose blocks have no common tile, as with chunks of prime
// extents. Each of the writer's *cells* is one stretch, cut into *pieces* along the reader's grid.
#pragma once

#include "engine/store.hpp"

namespace nxa {

struct Piecing {
  Dims cell;    ///< Its sink takes whole ones.
  Dims wanted;  ///< The boxes in which it is best read.
};

/// `line` has one axis, and room for all elements of `shape`. The result has no source of its own.
[[nodiscard]] KeptStore pieced_store(const KeptStore& line, const Dims& shape, const Piecing& cuts);

}  // namespace nxa
