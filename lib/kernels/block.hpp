#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "array/axes.hpp"
#include "array/dtype.hpp"

namespace nxa {

/// Strided elements in host memory, as kernels and the engine see them; it owns nothing.
///
/// Elements are little-endian and aligned. A sub-byte element takes a whole byte: its code is in
/// the low bits, and the others are 0. Strides count elements, may be zero or negative, and mean
/// nothing on an axis of extent 1.
template <class Byte>
struct BasicBlock {
  Byte* data = nullptr;  ///< The element at index 0.
  Dtype dtype{};
  Dims shape;
  Dims strides;

  [[nodiscard]] int rank() const { return shape.size(); }
  [[nodiscard]] std::int64_t size() const { return product(shape); }
  [[nodiscard]] Byte* at(const Dims& index) const {
    return data + dot(index, strides) * width_of(dtype);
  }

  /// The `count` elements along each axis from `start` on.
  [[nodiscard]] BasicBlock part(const Dims& start, const Dims& count) const {
    return {at(start), dtype, count, strides};
  }

  /// The block whose axis `k` is axis `axes[k]` of this one. Axes left out stay at index 0.
  [[nodiscard]] BasicBlock permuted(const Dims& axes) const {
    return {data, dtype, pick(shape, axes), pick(strides, axes)};
  }

  operator BasicBlock<const std::byte>() const
    requires(!std::is_const_v<Byte>)
  {
    return {data, dtype, shape, strides};
  }
};

using Block = BasicBlock<std::byte>;
using ConstBlock = BasicBlock<const std::byte>;

/// The elements at `data`, in C order.
template <class Byte>
[[nodiscard]] BasicBlock<Byte> dense_block(Byte* data, Dtype dtype, const Dims& shape) {
  return {data, dtype, shape, c_strides(shape)};
}

/// Whether element `k` in C order is element `k` in memory.
[[nodiscard]] bool is_dense(const ConstBlock& block);

}  // namespace nxa
