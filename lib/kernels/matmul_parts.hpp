// What the files behind multiply_matrices share.
#pragma once

#include "kernels/matmul.hpp"

namespace nxa {

/// A row of equally spaced matrices. Strides count elements.
template <class Element>
struct Matrices {
  Element* data = nullptr;
  std::int64_t matrix_stride = 0;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 0;

  [[nodiscard]] Element& operator()(std::int64_t row, std::int64_t column) const {
    return data[row * row_stride + column * column_stride];
  }

  [[nodiscard]] Matrices transposed() const {
    return {data, matrix_stride, column_stride, row_stride};
  }

  /// Matrix `i`, with elements of type `T`.
  template <class T>
  [[nodiscard]] Matrices<T> at(std::int64_t i) const {
    return {reinterpret_cast<T*>(data) + i * matrix_stride, 0, row_stride, column_stride};
  }
};

/// `count` products of an m by k and a k by n matrix. The rows of `c` are contiguous.
struct Products {
  Dtype dtype{};
  std::int64_t count = 1;
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  Matrices<const std::byte> a;
  Matrices<const std::byte> b;
  Matrices<std::byte> c;
  bool add = false;
};

/// With nxa's own loops, which take any dtype of multiply_matrices and any strides.
void multiply_with_loops(const Products& products, std::byte* scratch);

/// With OpenBLAS, which the first call loads. Returns false, having done nothing, for a dtype or
/// strides that it does not take, if it is missing or has no good kernel for this CPU, or if the
/// address space is limited.
[[nodiscard]] bool multiply_with_blas(const Products& products);

}  // namespace nxa
