// The operations that put arrays together.
#include <algorithm>
#include <tuple>
#include <utility>

#include "array/axes.hpp"
#include "nxa/ops.hpp"
#include "ops/agreement.hpp"
#include "ops/arguments.hpp"
#include "ops/map.hpp"
#include "ops/promote.hpp"
#include "ops/views.hpp"

namespace nxa {
namespace {

using ops::fail_in;

Expr joined(std::string_view name, std::vector<Expr> arrays, int axis) {
  for (Expr& array : arrays) array = ops::in_time_units_of(array, arrays[0]);
  const Dtype dtype = ops::assembly_dtype(arrays);
  Dims shape = arrays[0].shape();
  shape[axis] = 0;
  std::vector<NodePtr> pieces;
  std::vector<Box> places;
  for (const Expr& array : arrays) {
    pieces.push_back(ops::stored_as(name, array, dtype, array.shape()));
    places.push_back(whole_box(array.shape()));
    places.back().start[axis] = shape[axis];
    shape[axis] += array.shape()[axis];
    check_shape(shape);
  }
  const auto join = [&](const std::vector<Expr>& others) { return joined(name, others, axis); };
  return ops::computed(name, graph::assemble(shape, pieces, std::move(places)),
                       {ops::joined_labels(arrays, axis), ops::joined_meaning(arrays, join)});
}

}  // namespace

Expr assign(const Expr& a, const std::vector<Subscript>& subscripts, const Expr& value) {
  const auto [slice, shape, from] = ops::select(a.shape(), subscripts);
  const auto same_way = [&](const std::vector<Expr>& others) {
    return assign(others[0], subscripts, others[1]);
  };
  NodePtr part =
      graph::move(ops::stored_as("assignment", value, a.dtype(), shape), Reshape{slice.count});
  if (ops::labels_of(value) && value.rank() <= shape.size()) {
    std::ignore =
        ops::met_labels(std::array{subscript(a, subscripts), value}, shape);  // Checks them.
  }
  Box place = whole_box(slice.count);
  Slice forwards{place.start, place.count, place.step};
  for (int axis = 0; axis < a.rank(); ++axis) {
    const std::int64_t step = slice.step[axis];
    if (step < 0) {
      forwards.start[axis] = slice.count[axis] - 1;
      forwards.step[axis] = -1;
    }
    place.set(axis, slice.start[axis] + forwards.start[axis] * step, slice.count[axis],
              std::abs(step));
  }
  return ops::fresh(graph::assemble(a.shape(), {node_of(a), graph::move(part, forwards)},
                                    {whole_box(a.shape()), place}),
                    "an assignment works on a copy",
                    {ops::labels_of(a), ops::assembled_meaning(std::array{a, value}, same_way)});
}

Expr cat(const std::vector<Expr>& arrays, std::int64_t axis) {
  if (arrays.empty()) fail("cat: there is nothing to join");
  const Dims& first = arrays[0].shape();
  if (std::ranges::any_of(arrays, [](const Expr& array) { return array.rank() == 0; })) {
    fail("cat: a single value has no axis to join along; use stack, and give an axis as axis=N");
  }
  const int along = ops::checked_axis("cat", axis, first);
  const Dims others = other_axes(first.size(), {along});
  for (std::size_t i = 1; i < arrays.size(); ++i) {
    const Dims& shape = arrays[i].shape();
    if (shape.size() != first.size() || pick(shape, others) != pick(first, others)) {
      fail("cat: array {} has shape {} and the first {}, but they may differ only on axis {}",
           i + 1, shape, first, along);
    }
  }
  return joined("cat", arrays, along);
}

Expr stack(const std::vector<Expr>& arrays, std::int64_t axis) {
  if (arrays.empty()) fail("stack: there is nothing to join");
  const Dims& first = arrays[0].shape();
  const auto along = static_cast<int>(ops::checked_axes("stack", {axis}, first, "axis", 1)[0]);
  const Dtype dtype = ops::assembly_dtype(arrays);
  std::vector<Expr> layers;
  for (const Expr& array : arrays) {
    if (array.shape() != first) {
      fail("stack: array {} has shape {} and the first {}, but they must be the same",
           layers.size() + 1, array.shape(), first);
    }
    const Expr layer =
        ops::computed("stack", ops::stored_as("stack", array, dtype, first), array.state().notes);
    layers.push_back(unsqueeze(layer, {along}));
  }
  return joined("stack", layers, along);
}

Expr pad(const Expr& a, const std::vector<Margin>& widths, const Expr& value) {
  if (std::ssize(widths) != a.rank()) {
    fail_in("width", "pad: got {} [before, after] pairs, but shape {} needs {}", widths.size(),
            a.shape(), a.rank());
  }
  if (value.rank() != 0) {
    fail_in("value", "pad: value must be one number, but has shape {}", value.shape());
  }
  const Dims shape = ops::padded_shape("pad", "width", a.shape(), widths);
  Box place = whole_box(a.shape());
  Dims padded;
  for (int axis = 0; axis < a.rank(); ++axis) {
    place.start[axis] = widths[axis].before;
    if (shape[axis] != a.shape()[axis]) padded.push_back(axis);
  }
  const auto same_way = [&](const std::vector<Expr>& others) {
    return pad(others[0], widths, others[1]);
  };
  const NodePtr margin = ops::stored_as("pad", value, a.dtype(), shape);
  return ops::computed("pad",
                       graph::assemble(shape, {margin, node_of(a)}, {whole_box(shape), place}),
                       {ops::renewed(ops::labels_of(a), padded),
                        ops::assembled_meaning(std::array{a, value}, same_way)});
}

Dims ops::padded_shape(std::string_view operation, std::string_view param, Dims shape,
                       const std::vector<Margin>& widths) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    for (const std::int64_t width : {widths[axis].before, widths[axis].after}) {
      if (width < 0 || width > max_elements) {
        fail_in(param, "{}: a margin of {} is not between 0 and 2^53", operation, width);
      }
      shape[axis] += width;
    }
  }
  check_shape(shape);
  return shape;
}

}  // namespace nxa
