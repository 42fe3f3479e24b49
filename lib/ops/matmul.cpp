#include <array>

#include "array/axes.hpp"
#include "base/fail.hpp"
#include "nxa/ops.hpp"
#include "ops/map.hpp"
#include "ops/promote.hpp"

namespace nxa {
namespace {

Dims batch_of(const Dims& matrices) { return {matrices.begin(), matrices.end() - 2}; }

/// The operand in its compute dtype, as `matrices`, after as many axes of extent 1 as `rank` needs.
NodePtr input(const Expr& operand, Dtype dtype, Dims matrices, int rank) {
  while (matrices.size() < rank) matrices.insert(0, 1);
  const NodePtr node = ops::Map("matmul", {operand}).in(dtype).input(operand);
  return matrices == operand.shape() ? node : graph::move(node, Reshape{matrices});
}

/// The axis that is summed over must have the same labels on both sides, if it has the same name.
void check_inner_labels(const Expr& a, const Expr& b) {
  const int of_a = a.rank() - 1;
  const int of_b = std::max(b.rank() - 2, 0);
  if (!ops::labels_of(a) || !ops::labels_of(b) || a.axis_names()[of_a] != b.axis_names()[of_b])
    return;
  const Dims inner{a.shape()[of_a]};
  const auto along = [&](const Expr& operand, int axis) {
    return ops::with_notes(zeros(inner), {ops::rearranged(ops::labels_of(operand), {axis})});
  };
  std::ignore = ops::met_labels(std::array{along(a, of_a), along(b, of_b)}, inner);
}

/// The batches' labels, then those of a's rows and of b's columns.
ops::Notes product_notes(const Expr& a, const Expr& b, const Dims& shape) {
  const int rows = a.rank() > 1 ? 1 : 0;
  const int columns = b.rank() > 1 ? 1 : 0;
  const auto labelled = [&](const Expr& operand, bool is_left) {
    const int batches = std::max(operand.rank() - 2, 0);
    ops::AxisMap from = ops::kept(all_axes(batches));
    if (rows > 0) from.push_back(is_left ? std::optional(batches) : std::nullopt);
    if (columns > 0) from.push_back(is_left ? std::nullopt : std::optional(batches + 1));
    Dims extents;
    for (const std::optional<int> axis : from) extents.push_back(axis ? operand.shape()[*axis] : 1);
    return ops::with_notes(zeros(extents), {ops::rearranged(ops::labels_of(operand), from)});
  };
  ops::Notes notes{.meaning = ops::derived_meaning(std::array{a, b}, ops::Effect::transforms)};
  if (ops::labels_of(a) || ops::labels_of(b)) {
    notes.labels = ops::met_labels(std::array{labelled(a, true), labelled(b, false)}, shape);
  }
  return notes;
}

}  // namespace

Expr matmul(const Expr& a, const Expr& b) {
  if (a.rank() == 0 || b.rank() == 0) {
    fail("matmul: the shapes are {} and {}, but each needs an axis; * multiplies by a number",
         a.shape(), b.shape());
  }
  // A vector is a row on the left, and a column on the right.
  const Dims left = a.rank() == 1 ? Dims{1, a.size()} : a.shape();
  const Dims right = b.rank() == 1 ? Dims{b.size(), 1} : b.shape();
  const std::int64_t inner = right[right.size() - 2];
  if (left.back() != inner) {
    fail("matmul: shapes {} and {} do not fit: the first has {} columns, and the second {} rows",
         a.shape(), b.shape(), left.back(), inner);
  }
  check_inner_labels(a, b);
  Dims shape = ops::common_shape("matmul's batches", batch_of(left), batch_of(right));
  const int rank = shape.size() + 2;
  if (a.rank() > 1) shape.push_back(left[left.size() - 2]);
  if (b.rank() > 1) shape.push_back(right.back());
  check_shape(shape);

  Dtype dtype = ops::common_dtype(std::array{a, b});
  if (kind_of(dtype) == Kind::boolean) dtype = Dtype::int64;
  if (inner == 0 || product(shape) == 0) {
    // Zeros, but not a constant, so that a pipe among the operands is still read to its end.
    return ops::computed("matmul", node_of(broadcast(cast(any(a) != any(b), dtype), shape)),
                         product_notes(a, b, shape));
  }
  NodePtr node = graph::matmul(input(a, dtype, left, rank), input(b, dtype, right, rank));
  if (shape.size() < rank) node = graph::move(node, Reshape{shape});
  return ops::computed("matmul", ops::Map("matmul", {a}).in(dtype).rounded(node),
                       product_notes(a, b, shape));
}

}  // namespace nxa
