// Seeing a block as a matrix, whose rows hold the elements along some of its axes.
#pragma once

#include <functional>

#include "engine/workspace.hpp"
#include "kernels/rows.hpp"

namespace nxa {

/// The rows follow the other axes in C order. It is a copy if strides cannot express it.
[[nodiscard]] ConstBlock rows_along(Workspace& space, const ConstBlock& block, const Dims& axes);

/// Calls `write` with such a matrix, whose elements end up in `to`.
void write_rows_along(Workspace& space, const Block& to, const Dims& axes,
                      const std::function<void(const Block&)>& write);

[[nodiscard]] inline Allocate scratch_of(Workspace& space) {
  return [&space](std::int64_t bytes) { return space.allocate(bytes); };
}

}  // namespace nxa
