#include "kernels/matmul.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "array/coalesce.hpp"
#include "kernels/matmul_parts.hpp"

namespace nxa {
namespace {

template <class Byte>
Matrices<Byte> matrices_of(const BasicBlock<Byte>& block, std::int64_t matrix_stride) {
  return {block.data, matrix_stride, block.strides[block.rank() - 2], block.strides.back()};
}

/// Products that share `b` are one tall product, if their rows are evenly spaced.
void stack_rows(Products& p) {
  if (p.count == 1 || p.b.matrix_stride != 0) return;
  if (p.m == 1) {
    p.a.row_stride = p.a.matrix_stride;
    p.c.row_stride = p.c.matrix_stride;
  }
  if (p.a.matrix_stride == p.m * p.a.row_stride && p.c.matrix_stride == p.m * p.c.row_stride) {
    p.m *= std::exchange(p.count, 1);
  }
}

/// A matrix times a vector is the transposed product too: picks the one that reads along memory.
void orient(Products& p) {
  const bool better_as_row = p.n == 1 && p.a.column_stride != 1 && p.c.row_stride == 1;
  const bool better_as_column = p.m == 1 && p.b.row_stride == 1;
  if (!better_as_row && !better_as_column) return;
  std::swap(p.m, p.n);
  p.a = std::exchange(p.b, p.a.transposed()).transposed();
  p.c.row_stride = 1;
}

/// Loading OpenBLAS takes milliseconds, and it gains nothing on small or thin matrices.
bool suits_blas(const Products& p) {
  return std::min({p.m, p.n, p.k}) >= 64 && p.m * p.n >= (1 << 24) / p.k;
}

}  // namespace

Dims batch_strides(const ConstBlock& block) {
  Dims strides;
  for (int axis = 0; axis < block.rank() - 2; ++axis) {
    strides.push_back(block.shape[axis] == 1 ? 0 : block.strides[axis]);
  }
  return strides;
}

void multiply_matrices(const ConstBlock& a, const ConstBlock& b, const Block& c, bool add,
                       std::byte* scratch) {
  Dims batches(c.shape.begin(), c.shape.end() - 2);
  std::array strides{batch_strides(a), batch_strides(b), batch_strides(c)};
  coalesce(batches, strides);
  const Products first{.dtype = c.dtype,
                       .count = std::exchange(batches.back(), 1),
                       .m = c.shape[c.rank() - 2],
                       .n = c.shape.back(),
                       .k = a.shape.back(),
                       .a = matrices_of(a, strides[0].back()),
                       .b = matrices_of(b, strides[1].back()),
                       .c = matrices_of(c, strides[2].back()),
                       .add = add};
  const int width = width_of(c.dtype);
  for_each_index(batches, [&](const Dims& index) {
    Products products = first;
    products.a.data += dot(index, strides[0]) * width;
    products.b.data += dot(index, strides[1]) * width;
    products.c.data += dot(index, strides[2]) * width;
    stack_rows(products);
    orient(products);
    if (!suits_blas(products) || !multiply_with_blas(products)) {
      multiply_with_loops(products, scratch);
    }
  });
}

}  // namespace nxa
