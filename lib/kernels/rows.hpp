// Going over the rows of a matrix with any strides, a few at a time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>

#include "kernels/copy.hpp"
#include "kernels/key_loops.hpp"
#include "kernels/loops.hpp"

namespace nxa {

/// Gives a kernel so many bytes of scratch memory.
using Allocate = std::function<std::byte*(std::int64_t bytes)>;

template <class T>
[[nodiscard]] T* allocate_elements(const Allocate& allocate, std::int64_t count) {
  return elements_at<T>(allocate(count * std::int64_t{sizeof(T)}));
}

/// The rows that are transposed together, so that each cache line is fetched once.
inline constexpr std::int64_t band_rows = 16;

[[nodiscard]] inline bool has_contiguous_rows(const ConstBlock& matrix) {
  return matrix.strides[1] == 1 || matrix.shape[1] == 1;
}

template <class Byte>
[[nodiscard]] BasicBlock<Byte> band_of(const BasicBlock<Byte>& matrix, std::int64_t first,
                                       std::int64_t most_rows) {
  return matrix.part({first, 0}, {std::min(most_rows, matrix.shape[0] - first), matrix.shape[1]});
}

/// Calls `visit(first, band)` for each band of rows, each of which is contiguous.
template <class Visit>
void for_each_band(const ConstBlock& matrix, const Allocate& allocate, Visit visit) {
  const std::int64_t bytes = band_of(matrix, 0, band_rows).size() * width_of(matrix.dtype);
  std::byte* copy = has_contiguous_rows(matrix) ? nullptr : allocate(bytes);
  for (std::int64_t first = 0; first < matrix.shape[0]; first += band_rows) {
    ConstBlock band = band_of(matrix, first, band_rows);
    if (copy != nullptr) {
      copy_block(band, dense_block(copy, band.dtype, band.shape));
      band = dense_block(copy, band.dtype, band.shape);
    }
    visit(first, band);
  }
}

/// Whether its rows are best sorted side by side, by KeyLoops::sort_columns.
[[nodiscard]] inline bool suits_network(const ConstBlock& matrix) {
  return matrix.shape[0] >= network_lanes / 4 && matrix.shape[1] <= 256;
}

/// The matrix of `shape` whose rows are the columns of a network at `data`.
[[nodiscard]] inline Block network_block(void* data, Dtype dtype, const Dims& shape) {
  return {static_cast<std::byte*>(data), dtype, shape, {1, network_lanes}};
}

/// Calls `visit(first, rows, keys)` for each few rows, with their keys as a network's columns.
template <class Key, class Visit>
void for_each_network(const ConstBlock& matrix, const KeyLoops<Key>& loops,
                      const Ranking<Key>& ranking, const Allocate& allocate, Visit visit) {
  const std::int64_t size = matrix.shape[1] * network_lanes;
  Key* keys = allocate_elements<Key>(allocate, size);
  std::fill_n(keys, size, 0);
  for (std::int64_t first = 0; first < matrix.shape[0]; first += network_lanes) {
    const ConstBlock band = band_of(matrix, first, network_lanes);
    copy_block(band, network_block(keys, band.dtype, band.shape));
    loops.keys_of(ranking, keys, keys, size);
    visit(first, band.shape[0], keys);
  }
}

/// Calls `visit(first, count, keys)` for each few of the values at `bits`, in order.
template <class Key, class Visit>
void for_each_strip_of_keys(const Key* bits, std::int64_t count, const KeyLoops<Key>& loops,
                            const Ranking<Key>& ranking, Visit visit) {
  alignas(64) Key keys[key_strip];
  for (std::int64_t first = 0; first < count; first += key_strip) {
    const std::int64_t length = std::min(key_strip, count - first);
    loops.keys_of(ranking, bits + first, keys, length);
    visit(first, length, static_cast<const Key*>(keys));
  }
}

}  // namespace nxa
