// Selecting and replacing by booleans.
#include <array>
#include <tuple>

#include "array/axes.hpp"
#include "array/dtype.hpp"
#include "engine/stored_mask.hpp"
#include "nxa/ops.hpp"
#include "ops/arguments.hpp"
#include "ops/map.hpp"
#include "ops/text.hpp"

namespace nxa {
namespace {

using MaskPtr = std::shared_ptr<const StoredMask>;

/// As bool, false where it is missing, and without notes.
Expr truth_of(const Expr& a) {
  ops::refuse_text(a);
  const Expr plain = bare(a);
  const Expr truth = kind_of(a.dtype()) == Kind::boolean ? cast(plain, Dtype::boolean) : plain != 0;
  const std::optional<Expr> missing = ops::missing_of(a);
  return missing ? logical_and(truth, !*missing) : truth;
}

MaskPtr stored(const Expr& mask, const Options& options) {
  return std::make_shared<const StoredMask>(node_of(flatten(truth_of(mask))), options);
}

/// The axes of `a` that the mask covers. Throws Error unless its shape and labels are theirs.
Dims covered_axes(const Expr& a, const Expr& mask, std::int64_t axis) {
  if (kind_of(mask.dtype()) != Kind::boolean) {
    ops::fail_in("indices", "a mask is boolean, not {}; compare first, as in x != 0", mask.dtype());
  }
  const std::int64_t first = axis < 0 ? axis + a.rank() : axis;
  Dims axes = all_axes(mask.rank());
  for (std::int64_t& each : axes) each += first;
  if (first < 0 || first + mask.rank() > a.rank() || pick(a.shape(), axes) != mask.shape()) {
    ops::fail_in("indices", "a mask of shape {} does not fit shape {} from axis {} on",
                 mask.shape(), a.shape(), axis);
  }
  std::ignore =
      ops::met_labels(std::array{a, unsqueeze(mask, other_axes(a.rank(), axes))}, a.shape());
  return axes;
}

Expr compressed(const Expr& a, const MaskPtr& mask, int axis) {
  const auto same_way = [&](const Expr& other) { return compressed(other, mask, axis); };
  const auto select = [&](const Expr& coordinate, int own) {
    return compressed(coordinate, mask, own);
  };
  return ops::fresh(graph::compress(node_of(a), axis, mask), "a mask selects from it",
                    {ops::selected(ops::labels_of(a), axis, select),
                     ops::moved_meaning(a, ops::Effect::selects, same_way)});
}

/// `chosen` has the shape of `a`, and no notes.
Expr replaced(std::string_view name, const Expr& a, const Expr& chosen, const Expr& value) {
  const Expr labelled = ops::with_notes(chosen, {ops::labels_of(a)});
  // Only the values that are chosen must fit the dtype.
  const Expr fitted =
      ops::literal_of(value) != nullptr
          ? ops::computed(name, ops::stored_as(name, value, a.dtype(), value.shape()))
          : cast(value.rank() == 0 ? value : where(labelled, value, false), a.dtype());
  const Expr result = where(!labelled, a, fitted);
  if (result.shape() != a.shape()) {
    fail("{}: a value of shape {} does not broadcast to {}", name, value.shape(), a.shape());
  }
  return ops::computed(name, ops::quietly_cast(node_of(result), a.dtype()), result.state().notes);
}

}  // namespace

Expr compress(const Expr& a, const Expr& mask, std::int64_t axis, const Options& options) {
  const Dims axes = covered_axes(a, mask, axis);
  const auto first = static_cast<int>(axis < 0 ? axis + a.rank() : axis);
  Dims shape = pick(a.shape(), other_axes(a.rank(), axes));
  shape.insert(first, mask.size());
  return compressed(reshape(a, shape), stored(mask, options), first);
}

Expr assign_where(const Expr& a, const Expr& mask, const Expr& value, std::int64_t axis) {
  const Dims others = other_axes(a.rank(), covered_axes(a, mask, axis));
  const Expr chosen = broadcast(unsqueeze(truth_of(mask), others), a.shape());
  return replaced("assignment", ops::strong(a), chosen, value);
}

Expr argwhere(const Expr& a, const Options& options) {
  const MaskPtr mask = stored(a, options);
  Expr indices = unsqueeze(ops::computed("argwhere", graph::true_indices(mask)), {1});
  if (a.rank() > 1 && mask->count() > 0) {
    std::vector<Expr> columns;
    for (int axis = 0; axis < a.rank(); ++axis) {
      const Expr above = floordiv(indices, c_strides(a.shape())[axis]);
      columns.push_back(axis == 0 ? above : above % a.shape()[axis]);
    }
    indices = cat(columns, 1);
  }
  return ops::computed("argwhere", node_of(broadcast(indices, {mask->count(), a.rank()})),
                       {nullptr, ops::counted_meaning(a)});
}

Expr nan_to_num(const Expr& a, const Expr& nan) {
  const ops::Notes notes = ops::notes_after(a, ops::Effect::represents);
  Expr result = a;
  if (kind_of(a.dtype()) == Kind::complex) {
    result = bitcast(nan_to_num(bitcast(bare(a), part_of(a.dtype())), nan), a.dtype());
  } else if (const std::optional<Expr> gaps = ops::gaps_in(a)) {
    result = replaced("nan_to_num", ops::strong(a), *gaps, nan);
  }
  return ops::computed("nan_to_num", node_of(result), {notes.labels, ops::unmasked(notes.meaning)});
}

}  // namespace nxa
