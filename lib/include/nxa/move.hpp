// Moves change a layout and touch no element. Their axes count from 0.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "nxa/dims.hpp"
#include "nxa/dtype.hpp"
#include "nxa/layout.hpp"

namespace nxa {

/// The same elements, in the same C order, under another shape.
struct Reshape {
  Dims shape;
};

/// Aligned at the last axis, each old extent equals the new one or is 1.
struct Broadcast {
  Dims shape;
};

/// Result axis `k` is old axis `axes[k]`.
struct Permute {
  Dims axes;
};

/// Along each axis, `count` elements from `start` on, `step` apart. A step may be negative but not
/// 0. Unless its count is 0, every element that an axis names must exist.
struct Slice {
  Dims start;
  Dims count;
  Dims step;
};

/// Each of `axes`, which increase, becomes the number of windows that fit along it, `step` apart,
/// and an axis is appended for the `size` elements of a window, `dilation` apart.
struct Window {
  Dims axes;
  Dims size;
  Dims step;
  Dims dilation;
};

using Move = std::variant<Reshape, Broadcast, Permute, Slice, Window>;

/// Throws Error, naming the axis and the numbers, if `move` does not fit `shape`.
[[nodiscard]] Dims shape_after(const Dims& shape, const Move& move);

/// The moved layout, or nothing for a Reshape that strides cannot express. Throws as shape_after.
[[nodiscard]] std::optional<Layout> layout_after(const Layout& layout, const Move& move);

/// The shape under which the bits of dtype `from` read as dtype `to`. A dtype `r` times narrower
/// appends an axis of extent `r`; one `r` times wider removes the last axis.
/// Throws Error if that axis does not have extent `r`.
[[nodiscard]] Dims shape_after_bitcast(const Dims& shape, Dtype from, Dtype to);

/// The layout of that reading, or nothing if the parts of a wider element do not lie together and
/// aligned. Throws as shape_after_bitcast.
[[nodiscard]] std::optional<Layout> layout_after_bitcast(const Layout& layout, Dtype from,
                                                         Dtype to);

}  // namespace nxa
