// Arithmetic on shapes, strides and indices.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/ceil_div.hpp"
#include "nxa/dims.hpp"

namespace nxa {

/// The largest that is at most `most`. Both are at least 1.
[[nodiscard]] constexpr std::int64_t largest_divisor(std::int64_t number, std::int64_t most) {
  std::int64_t largest = 1;
  for (std::int64_t small = 1; small <= std::min(most, number / small); ++small) {
    if (number % small != 0) continue;
    if (number / small <= most) return number / small;
    largest = small;
  }
  return largest;
}

/// Throws Error, naming the axis, if `shape` has a negative extent or is past a layout's limits.
void check_shape(const Dims& shape);

/// The number of elements of a shape that has passed check_shape.
[[nodiscard]] inline std::int64_t product(const Dims& shape) {
  std::int64_t elements = 1;
  for (const std::int64_t extent : shape) elements *= extent;
  return elements;
}

[[nodiscard]] std::int64_t dot(const Dims& index, const Dims& strides);

/// Dense strides in C order.
[[nodiscard]] Dims c_strides(const Dims& shape);

/// Dense strides under which the axes lie in `order`, outermost first.
[[nodiscard]] Dims dense_strides(const Dims& shape, const Dims& order);

/// 0, 1, ... up to `rank - 1`.
[[nodiscard]] Dims all_axes(int rank);

/// The axes by decreasing |stride|, ties in axis order.
[[nodiscard]] Dims memory_order(const Dims& strides);

/// `values[axes[0]], values[axes[1]], ...`
[[nodiscard]] Dims pick(const Dims& values, const Dims& axes);

/// The axes below `rank` that `axes` does not name.
[[nodiscard]] Dims other_axes(int rank, const Dims& axes);

/// The index of element `number` in C order.
[[nodiscard]] Dims unravel(std::int64_t number, const Dims& shape);

/// Steps `index` to the next in C order. After the last it is all zeros again, and gives false.
inline bool next_index(Dims& index, const Dims& shape) {
  for (int axis = index.size() - 1; axis >= 0; --axis) {
    if (++index[axis] < shape[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

/// Calls `visit(index)` for each index of `shape`, in C order.
template <class Visit>
void for_each_index(const Dims& shape, Visit visit) {
  if (product(shape) == 0) return;
  Dims index = Dims::filled(shape.size(), 0);
  do {
    visit(static_cast<const Dims&>(index));
  } while (next_index(index, shape));
}

}  // namespace nxa
