// Moves on bare strides, which blocks and index maps share with layouts.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "nxa/move.hpp"

namespace nxa {

/// The linear function `offset + dot(index, strides)`. Unlike a Layout's, it may be negative.
struct Affine {
  Dims strides;
  std::int64_t offset = 0;

  friend bool operator==(const Affine&, const Affine&) = default;
};

/// `affine`, a function of the indices of `shape`, as a function of the moved indices. Nothing for
/// a Reshape that strides cannot express. The move must have passed shape_after.
[[nodiscard]] std::optional<Affine> affine_after(const Dims& shape, const Affine& affine,
                                                 const Move& move);

/// Two neighbouring axes (but for extents of 1) that a reshape to `target` must merge although
/// they are not one run; nothing if the reshape is a view.
[[nodiscard]] std::optional<std::pair<int, int>> reshape_obstacle(const Dims& shape,
                                                                  const Dims& strides,
                                                                  const Dims& target);

}  // namespace nxa
