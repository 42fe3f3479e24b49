#include "ops/views.hpp"

#include <algorithm>
#include <utility>

#include "array/axes.hpp"
#include "array/dtype.hpp"
#include "nxa/ops.hpp"
#include "ops/arguments.hpp"
#include "ops/state.hpp"

namespace nxa {
namespace {

using ops::checked_axes;
using ops::fail_in;
using ops::moved;

Slice whole_slice(const Dims& shape) {
  return {Dims::filled(shape.size(), 0), shape, Dims::filled(shape.size(), 1)};
}

Expr reshaped(const Expr& a, const Dims& shape) {
  return shape == a.shape() ? ops::strong(a) : moved(a, Reshape{shape});
}

/// For a reshape that only removes and adds axes of extent 1.
Expr reshaped(const Expr& a, const Dims& shape, const ops::AxisMap& from) {
  if (from == ops::kept(all_axes(a.rank()))) return ops::strong(a);
  return moved(a, Reshape{shape}, ops::rearranged(ops::labels_of(a), from, ops::Removal::pins));
}

/// Sets one axis of `slice`, which has its whole extent so far, as Python reads `range`.
void narrow(Slice& slice, int axis, const Range& range) {
  if (range.step == 0) fail("subscript: the step on axis {} is 0", axis);
  const std::int64_t extent = slice.count[axis];
  const std::int64_t step = std::clamp(range.step, -max_elements, max_elements);
  const std::int64_t lowest = step > 0 ? 0 : -1;
  const std::int64_t highest = lowest + extent;
  const auto place = [&](std::optional<std::int64_t> bound, std::int64_t otherwise) {
    return bound ? std::clamp(*bound < 0 ? *bound + extent : *bound, lowest, highest) : otherwise;
  };
  const std::int64_t start = place(range.start, step > 0 ? lowest : highest);
  const std::int64_t stop = place(range.stop, step > 0 ? highest : lowest);
  const std::int64_t length = std::max<std::int64_t>(step > 0 ? stop - start : start - stop, 0);
  slice.count[axis] = ceil_div(length, std::abs(step));
  slice.start[axis] = length > 0 ? start : 0;
  slice.step[axis] = slice.count[axis] > 1 ? step : 1;
}

std::int64_t checked_index(std::int64_t index, int axis, const Dims& shape) {
  const std::int64_t extent = shape[axis];
  if (index >= -extent && index < extent) return index < 0 ? index + extent : index;
  fail("subscript: axis {} of shape {} has no index {}{}", axis, shape, index,
       extent == 0 ? "" : fmt::format("; use {} to {}", -extent, extent - 1));
}

template <class Item>
std::int64_t count_of(const std::vector<Subscript>& subscripts) {
  return std::ranges::count_if(
      subscripts, [](const Subscript& item) { return std::holds_alternative<Item>(item); });
}

Dims window_axes(const Dims& shape, const Dims& size, const std::optional<Dims>& given) {
  if (!given) {
    if (size.size() > shape.size()) {
      fail_in("size", "window: size {} has more axes than shape {}", size, shape);
    }
    const Dims axes = all_axes(shape.size());
    return {axes.end() - size.size(), axes.end()};
  }
  if (given->size() != size.size()) {
    fail_in("axis", "window: got {} axes, but size {} needs {}", given->size(), size, size.size());
  }
  return checked_axes("window", *given, shape);
}

Expr complex_part(const Expr& a, std::int64_t part) {
  return ops::with_notes(subscript(bitcast(a, part_of(a.dtype())), {Ellipsis{}, part}),
                         ops::notes_after(a, ops::Effect::represents));
}

}  // namespace

ops::Selection ops::select(const Dims& whole, const std::vector<Subscript>& subscripts) {
  if (count_of<Ellipsis>(subscripts) > 1) fail("subscript: '...' may stand only once");
  const std::int64_t named = count_of<std::int64_t>(subscripts) + count_of<Range>(subscripts);
  if (named > whole.size()) {
    fail("subscript: got {} indices, but shape {} has only {} axes", named, whole, whole.size());
  }
  Slice slice = whole_slice(whole);
  Dims shape;
  ops::AxisMap from;
  int axis = 0;
  const auto keep_until = [&](std::int64_t end) {
    for (; axis < end; ++axis) {
      shape.push_back(slice.count[axis]);
      from.emplace_back(axis);
    }
  };
  for (const Subscript& item : subscripts) {
    if (const auto* index = std::get_if<std::int64_t>(&item)) {
      slice.start[axis] = checked_index(*index, axis, whole);
      slice.count[axis++] = 1;
    } else if (const auto* range = std::get_if<Range>(&item)) {
      narrow(slice, axis, *range);
      keep_until(axis + 1);
    } else if (std::holds_alternative<Ellipsis>(item)) {
      keep_until(axis + whole.size() - named);
    } else {
      shape.push_back(1);
      from.emplace_back();
    }
  }
  keep_until(whole.size());
  return {slice, shape, from};
}

Expr subscript(const Expr& a, const std::vector<Subscript>& subscripts) {
  const auto [slice, shape, from] = ops::select(a.shape(), subscripts);
  return reshaped(moved(a, slice), shape, from);
}

Expr reshape(const Expr& a, const Dims& shape) {
  Dims target = shape;
  if (std::ranges::count(shape, -1) > 1) {
    fail_in("shape", "reshape: only one extent of {} may be -1", shape);
  }
  if (std::ranges::any_of(shape, [](std::int64_t extent) { return extent < -1; })) {
    fail_in("shape", "reshape: {} has a negative extent other than -1", shape);
  }
  if (const auto open = std::ranges::find(target, -1); open != target.end()) {
    *open = 1;
    check_shape(target);
    const std::int64_t others = product(target);
    if (others == 0) fail_in("shape", "reshape: beside a 0, the -1 in {} is ambiguous", shape);
    if (a.size() % others != 0) {
      fail_in("shape", "reshape: shape {} has {} elements, but {} needs a multiple of {}",
              a.shape(), a.size(), shape, others);
    }
    *open = a.size() / others;
  }
  return reshaped(a, target);
}

Expr flatten(const Expr& a) { return reshaped(a, {a.size()}); }

Expr permute(const Expr& a, const Dims& axes) {
  // With the wrong number of axes, the move's own error says more than one about range would.
  const bool complete = axes.size() == a.rank();
  return moved(a, Permute{complete ? checked_axes("permute", axes, a.shape(), "axes") : axes});
}

Expr transpose(const Expr& a) {
  Dims axes = all_axes(a.rank());
  std::ranges::reverse(axes);
  return moved(a, Permute{axes});
}

Expr broadcast(const Expr& a, const Dims& shape) { return moved(a, Broadcast{shape}); }

Expr flip(const Expr& a) { return flip(a, all_axes(a.rank())); }

Expr flip(const Expr& a, const Dims& axes) {
  Slice slice = whole_slice(a.shape());
  for (const std::int64_t axis : checked_axes("flip", axes, a.shape())) {
    narrow(slice, static_cast<int>(axis), {.step = -1});
  }
  return moved(a, slice);
}

Expr squeeze(const Expr& a) {
  Dims axes;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.shape()[axis] == 1) axes.push_back(axis);
  }
  return squeeze(a, axes);
}

Expr squeeze(const Expr& a, const Dims& axes) {
  const Dims checked = checked_axes("squeeze", axes, a.shape());
  for (const std::int64_t axis : checked) {
    if (a.shape()[axis] != 1) {
      fail_in("axis", "squeeze: axis {} of shape {} has extent {}, not 1", axis, a.shape(),
              a.shape()[axis]);
    }
  }
  const Dims others = other_axes(a.rank(), checked);
  return reshaped(a, pick(a.shape(), others), ops::kept(others));
}

Expr unsqueeze(const Expr& a, const Dims& axes) {
  Dims shape = Dims::filled(a.rank() + axes.size(), 1);
  check_shape(shape);
  const Dims added = checked_axes("unsqueeze", axes, a.shape(), "axis", axes.size());
  const Dims kept = other_axes(shape.size(), added);
  ops::AxisMap from(shape.size());
  for (int axis = 0; axis < a.rank(); ++axis) {
    shape[kept[axis]] = a.shape()[axis];
    from[kept[axis]] = axis;
  }
  return reshaped(a, shape, from);
}

Expr window(const Expr& a, const Dims& size, const WindowOptions& options) {
  return moved(a, Window{.axes = window_axes(a.shape(), size, options.axes),
                         .size = size,
                         .step = ops::one_per_axis("window", "step", options.step, size.size()),
                         .dilation = ops::one_per_axis("window", "dilation", options.dilation,
                                                       size.size())});
}

Expr real(const Expr& a) {
  return kind_of(a.dtype()) == Kind::complex ? complex_part(a, 0) : ops::strong(a);
}

Expr imag(const Expr& a) {
  if (kind_of(a.dtype()) == Kind::complex) return complex_part(a, 1);
  // Not a constant, so that the operand is still read, and a pipe drained.
  const NodePtr never = node_of(full(a.shape(), false));
  const NodePtr zero = node_of(zeros(a.shape(), a.dtype()));
  return ops::computed("imag", graph::map(MapOp::where, {never, node_of(a), zero}),
                       ops::notes_after(a, ops::Effect::transforms));
}

}  // namespace nxa
