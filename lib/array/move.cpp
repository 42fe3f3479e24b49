#include "array/move.hpp"

#include <algorithm>

#include "array/axes.hpp"
#include "base/fail.hpp"

namespace nxa {
namespace {

Dims moved_shape(const Dims& shape, const Reshape& move) {
  check_shape(move.shape);
  if (product(move.shape) != product(shape)) {
    fail("reshape: shape {} has {} elements, but {} has {}", shape, product(shape), move.shape,
         product(move.shape));
  }
  return move.shape;
}

Dims moved_shape(const Dims& shape, const Broadcast& move) {
  const int added = move.shape.size() - shape.size();
  if (added < 0) fail("broadcast: shape {} has more axes than {}", shape, move.shape);
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1 && shape[axis] != move.shape[axis + added]) {
      fail(
          "broadcast: axis {} of shape {} cannot become the {} of {}; only an extent of 1 "
          "stretches",
          axis, shape, move.shape[axis + added], move.shape);
    }
  }
  return move.shape;
}

Dims moved_shape(const Dims& shape, const Permute& move) {
  if (move.axes.size() != shape.size()) {
    fail("permute: got {} axes, but shape {} needs {}", move.axes.size(), shape, shape.size());
  }
  if (const Dims missing = other_axes(shape.size(), move.axes); !missing.empty()) {
    fail("permute: {} leaves out axis {} of shape {}", move.axes, missing[0], shape);
  }
  return pick(shape, move.axes);
}

Dims moved_shape(const Dims& shape, const Slice& move) {
  const int rank = shape.size();
  if (move.start.size() != rank || move.count.size() != rank || move.step.size() != rank) {
    fail("slice: shape {} needs a start, a count and a step for each axis", shape);
  }
  for (int axis = 0; axis < rank; ++axis) {
    const std::int64_t start = move.start[axis];
    const std::int64_t count = move.count[axis];
    const std::int64_t step = move.step[axis];
    if (step == 0) fail("slice: the step on axis {} is 0", axis);
    if (count == 0) continue;
    const bool starts_inside = count > 0 && start >= 0 && start < shape[axis];
    if (!starts_inside || count - 1 > ((step > 0 ? shape[axis] - 1 : 0) - start) / step) {
      fail("slice: axis {} of shape {} does not have {} elements from {} on, {} apart", axis, shape,
           count, start, step);
    }
  }
  return move.count;
}

Dims moved_shape(const Dims& shape, const Window& move) {
  const int windows = move.axes.size();
  if (move.size.size() != windows || move.step.size() != windows ||
      move.dilation.size() != windows) {
    fail("window: each of the axes {} needs a size, a step and a dilation", move.axes);
  }
  Dims result = shape;
  for (int k = 0; k < windows; ++k) {
    const std::int64_t axis = move.axes[k];
    if (axis < 0 || axis >= shape.size()) fail("window: shape {} has no axis {}", shape, axis);
    if (k > 0 && axis <= move.axes[k - 1]) fail("window: the axes {} must increase", move.axes);
    const std::int64_t size = move.size[k];
    const std::int64_t dilation = move.dilation[k];
    if (std::min({size, move.step[k], dilation}) < 1) {
      fail("window: size {}, step {} and dilation {} on axis {} must each be at least 1", size,
           move.step[k], dilation, axis);
    }
    const std::int64_t last = shape[axis] - 1;
    const bool fits = last >= 0 && size - 1 <= last / dilation;
    result[axis] = fits ? (last - dilation * (size - 1)) / move.step[k] + 1 : 0;
    result.push_back(size);
  }
  return result;
}

/// Hands out the old axes to the new ones from the innermost on, merging as few as it must.
/// Gives the new strides, or else the two axes that would not merge.
std::variant<Dims, std::pair<int, int>> regroup(const Dims& shape, const Dims& strides,
                                                const Dims& target) {
  Dims result = Dims::filled(target.size(), 0);
  if (product(shape) == 0) return result;
  int axis = shape.size();
  std::int64_t left = 1;  // The part of the current run that is not handed out yet.
  std::int64_t stride = 0;
  for (int k = target.size() - 1; k >= 0; --k) {
    while (left % target[k] != 0) {
      const int inner = axis--;
      while (shape[axis] == 1) --axis;
      if (left == 1) stride = strides[axis];
      if (strides[axis] != stride * left) return std::pair(axis, inner);
      left *= shape[axis];
    }
    if (target[k] > 1) result[k] = stride;
    stride *= target[k];
    left /= target[k];
  }
  return result;
}

/// A step along an axis of one element is never taken, and may be too large to multiply.
std::int64_t scaled(std::int64_t stride, std::int64_t step, std::int64_t extent) {
  return extent > 1 ? stride * step : 0;
}

std::optional<Affine> moved(const Dims& shape, const Affine& affine, const Reshape& move) {
  const auto regrouped = regroup(shape, affine.strides, move.shape);
  if (const Dims* strides = std::get_if<Dims>(&regrouped)) return Affine{*strides, affine.offset};
  return std::nullopt;
}

std::optional<Affine> moved(const Dims& shape, const Affine& affine, const Broadcast& move) {
  Dims strides = Dims::filled(move.shape.size() - shape.size(), 0);
  for (int axis = 0; axis < shape.size(); ++axis) {
    strides.push_back(scaled(affine.strides[axis], 1, shape[axis]));
  }
  return Affine{strides, affine.offset};
}

std::optional<Affine> moved(const Dims& /*shape*/, const Affine& affine, const Permute& move) {
  return Affine{pick(affine.strides, move.axes), affine.offset};
}

std::optional<Affine> moved(const Dims& shape, Affine affine, const Slice& move) {
  affine.offset += dot(move.start, affine.strides);
  for (int axis = 0; axis < shape.size(); ++axis) {
    affine.strides[axis] = scaled(affine.strides[axis], move.step[axis], move.count[axis]);
  }
  return affine;
}

std::optional<Affine> moved(const Dims& shape, Affine affine, const Window& move) {
  const Dims result = moved_shape(shape, move);
  for (int k = 0; k < move.axes.size(); ++k) {
    const std::int64_t axis = move.axes[k];
    const std::int64_t stride = affine.strides[axis];
    affine.strides[axis] = scaled(stride, move.step[k], result[axis]);
    affine.strides.push_back(scaled(stride, move.dilation[k], move.size[k]));
  }
  return affine;
}

}  // namespace

Dims shape_after(const Dims& shape, const Move& move) {
  check_shape(shape);
  Dims result = std::visit([&](const auto& kind) { return moved_shape(shape, kind); }, move);
  check_shape(result);
  return result;
}

std::optional<Affine> affine_after(const Dims& shape, const Affine& affine, const Move& move) {
  return std::visit([&](const auto& kind) { return moved(shape, affine, kind); }, move);
}

std::optional<std::pair<int, int>> reshape_obstacle(const Dims& shape, const Dims& strides,
                                                    const Dims& target) {
  const auto regrouped = regroup(shape, strides, target);
  if (const auto* axes = std::get_if<std::pair<int, int>>(&regrouped)) return *axes;
  return std::nullopt;
}

std::optional<Layout> layout_after(const Layout& layout, const Move& move) {
  const Dims shape = shape_after(layout.shape(), move);
  if (product(shape) == 0) return Layout(shape);
  const auto affine = affine_after(layout.shape(), {layout.strides(), layout.offset()}, move);
  if (!affine) return std::nullopt;
  return Layout(shape, affine->strides, affine->offset);
}

Dims shape_after_bitcast(const Dims& shape, Dtype from, Dtype to) {
  Dims result = shape;
  if (bits_of(to) < bits_of(from)) {
    result.push_back(bits_of(from) / bits_of(to));
  } else if (const int parts = bits_of(to) / bits_of(from); parts > 1) {
    if (shape.empty() || shape.back() != parts) {
      fail("bitcast: {} to {} needs a last axis of extent {}, but the shape is {}", from, to, parts,
           shape);
    }
    result.pop_back();
  }
  check_shape(result);
  return result;
}

std::optional<Layout> layout_after_bitcast(const Layout& layout, Dtype from, Dtype to) {
  const Dims shape = shape_after_bitcast(layout.shape(), from, to);
  if (bits_of(from) == bits_of(to)) return layout;
  if (layout.size() == 0) return Layout(shape);
  Dims strides = layout.strides();
  if (bits_of(to) < bits_of(from)) {
    const std::int64_t parts = shape.back();
    for (std::int64_t& stride : strides) stride *= parts;
    strides.push_back(1);
    return Layout(shape, strides, layout.offset() * parts);
  }
  const std::int64_t parts = layout.shape().back();
  if (strides.back() != 1 || layout.offset() % parts != 0) return std::nullopt;
  strides.pop_back();
  for (std::int64_t& stride : strides) {
    if (stride % parts != 0) return std::nullopt;
    stride /= parts;
  }
  return Layout(shape, strides, layout.offset() / parts);
}

}  // namespace nxa
