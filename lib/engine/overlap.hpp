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

/// Where `inner` lies in `outer`, if that holds all of it.
[[nodiscard]] inline std::optional<Box> place_within(const Box& outer, const Box& inner) {
  std::optional<Overlap> shared = overlap_of(outer, inner);
  if (!shared || shared->in_second.count != inner.count) return std::nullopt;
  return std::move(shared->in_first);
}

/// If a grid cuts `whole` into parts, with all steps 1: the size of those before `part` in C order.
[[nodiscard]] std::int64_t elements_before(const Box& whole, const Box& part);

/// The elements of `block` that `box` names.
template <class Byte>
[[nodiscard]] BasicBlock<Byte> part_of(const BasicBlock<Byte>& block, const Box& box) {
  BasicBlock<Byte> part = block.part(box.start, box.count);
  for (int axis = 0; axis < box.rank(); ++axis) part.strides[axis] *= box.step[axis];
  return part;
}

}  // namespace nxa
