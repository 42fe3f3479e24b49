#pragma once

#include <cstdint>

#include "nxa/dims.hpp"
#include "nxa/layout.hpp"

namespace nxa {

/// A part of an array: along each axis, `count` indices from `start` on, `step` apart.
/// Counts and steps are at least 1, and the step of a single index is 1.
struct Box {
  Dims start;
  Dims count;
  Dims step;

  [[nodiscard]] int rank() const { return count.size(); }
  [[nodiscard]] std::int64_t last(int axis) const {
    return start[axis] + (count[axis] - 1) * step[axis];
  }

  /// The part of this box that has `counts` of its indices, from its `first` on.
  [[nodiscard]] Box part(const Dims& first, const Dims& counts) const;

  /// Sets one axis.
  void set(int axis, std::int64_t first, std::int64_t indices, std::int64_t apart = 1);

  friend bool operator==(const Box&, const Box&) = default;
};

/// All of `shape`.
[[nodiscard]] Box whole_box(const Dims& shape);

/// Of one axis.
[[nodiscard]] inline Box line_box(std::int64_t start, std::int64_t count) {
  return {{start}, {count}, {1}};
}

/// The smallest box that holds both.
[[nodiscard]] Box bounding_box(const Box& a, const Box& b);

/// The layout of the elements of `layout` that `box` names.
[[nodiscard]] Layout layout_of_box(const Layout& layout, const Box& box);

}  // namespace nxa
