#pragma once

#include <optional>

#include "engine/box.hpp"
#include "kernels/block.hpp"

namespace nxa {

/// The indices that two boxes share, counted within each.
struct Overlap {
  Box in_first;
  Box in_second;
};

/// The boxes may start below 0.
[[nodiscard]] std::optional<Overlap> overlap_of(const Box& first, const Box& second);

/// The elements of `block` that `box` names.
template <class Byte>
[[nodiscard]] BasicBlock<Byte> part_of(const BasicBlock<Byte>& block, const Box& box) {
  BasicBlock<Byte> part = block.part(box.start, box.count);
  for (int axis = 0; axis < box.rank(); ++axis) part.strides[axis] *= box.step[axis];
  return part;
}

}  // namespace nxa
