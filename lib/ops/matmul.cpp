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
  Dims shape = ops::common_shape("matmul's batches", batch_of(left), batch_of(right));
  const int rank = shape.size() + 2;
  if (a.rank() > 1) shape.push_back(left[left.size() - 2]);
  if (b.rank() > 1) shape.push_back(right.back());
  check_shape(shape);

  Dtype dtype = ops::common_dtype(std::array{a, b});
  if (kind_of(dtype) == Kind::boolean) dtype = Dtype::int64;
  if (inner == 0 || product(shape) == 0) {
    // Zeros, but not a constant, so that a pipe among the operands is still read to its end.
    return ops::computed("matmul", node_of(broadcast(cast(any(a) != any(b), dtype), shape)));
  }
  NodePtr node = graph::matmul(input(a, dtype, left, rank), input(b, dtype, right, rank));
  if (shape.size() < rank) node = graph::move(node, Reshape{shape});
  return ops::Map("matmul", {a}).in(dtype).result(node);
}

}  // namespace nxa
