// Transposing copies. A *row* is a run of the source, and a *column* a run of the destination.
#include <algorithm>
#include <array>
#include <cstdlib>

#include "array/memory.hpp"
#include "kernels/simd.hpp"
#include "kernels/strided_copy.hpp"
#include "kernels/unaligned.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/transpose.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nxa::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

bool transpose(const StridedCopy& /*copy*/) { return false; }

#else

namespace hn = hwy::HWY_NAMESPACE;

/// Interleaving works within blocks of this many bytes, and a vector here holds one or two.
constexpr int block_bytes = 16;
constexpr int vector_bytes = HWY_MIN(HWY_MAX_BYTES, 2 * block_bytes);

template <int width, int bytes = vector_bytes>
using Tag = hn::FixedTag<WordOfWidth<width>, bytes / sizeof(WordOfWidth<width>)>;

template <class D>
HWY_INLINE hn::Vec<D> load(D d, const std::byte* from) {
  return hn::BitCast(d, hn::LoadU(hn::Repartition<std::uint8_t, D>(),
                                  reinterpret_cast<const std::uint8_t*>(from)));
}

template <class V>
HWY_INLINE void store(V vector, std::byte* to) {
  const hn::Repartition<std::uint8_t, hn::DFromV<V>> d;
  hn::StoreU(hn::BitCast(d, vector), d, reinterpret_cast<std::uint8_t*>(to));
}

/// Between `planes` runs of `count` items, `stride` apart, and one run that interleaves them.
template <int width, int planes, bool interleaves>
void copy_planes(const std::byte* from, std::byte* to, std::int64_t count, std::int64_t stride) {
  using Word = WordOfWidth<width>;
  const Tag<width> d;
  const std::int64_t bytes = count * width;
  for (std::int64_t next = 0; next < bytes; next += vector_bytes) {
    const std::int64_t at = std::min(next, bytes - vector_bytes);
    hn::Vec<decltype(d)> v[planes];  // GCC cannot construct NEON vectors in a std::array.
    if constexpr (interleaves) {
#pragma GCC unroll 4
      for (int k = 0; k < planes; ++k) v[k] = load(d, from + k * stride + at);
      auto* mixed = reinterpret_cast<Word*>(to + at * planes);
      if constexpr (planes == 2) hn::StoreInterleaved2(v[0], v[1], d, mixed);
      if constexpr (planes == 3) hn::StoreInterleaved3(v[0], v[1], v[2], d, mixed);
      if constexpr (planes == 4) hn::StoreInterleaved4(v[0], v[1], v[2], v[3], d, mixed);
    } else {
      const auto* mixed = reinterpret_cast<const Word*>(from + at * planes);
      if constexpr (planes == 2) hn::LoadInterleaved2(d, mixed, v[0], v[1]);
      if constexpr (planes == 3) hn::LoadInterleaved3(d, mixed, v[0], v[1], v[2]);
      if constexpr (planes == 4) hn::LoadInterleaved4(d, mixed, v[0], v[1], v[2], v[3]);
#pragma GCC unroll 4
      for (int k = 0; k < planes; ++k) store(v[k], to + k * stride + at);
    }
  }
}

/// Does the copy if the axis `thin` has 2 to 4 items, which one side interleaves along `length`.
template <int width, bool interleaves>
bool try_planes(const StridedCopy& outer, CopyAxis thin, CopyAxis length) {
  constexpr std::array kernels{copy_planes<width, 2, interleaves>,
                               copy_planes<width, 3, interleaves>,
                               copy_planes<width, 4, interleaves>};
  if (thin.extent - 2 >= std::ssize(kernels) || length.extent * width < vector_bytes ||
      (interleaves ? length.to : length.from) != thin.extent * width) {
    return false;
  }
  for_each_position(outer.axes, outer.from, outer.to, [&](const std::byte* from, std::byte* to) {
    kernels[thin.extent - 2](from, to, length.extent, interleaves ? thin.from : thin.to);
  });
  return true;
}

/// Axes that together make one run on one side of the copy, and so a row or a column, however
/// short each is. A table gives its items' offsets on the other side.
class Run {
 public:
  static constexpr int table_size = 256;

  Run(CopyAxis first, std::int64_t CopyAxis::* near, std::int64_t CopyAxis::* far)
      : length_(first.extent), near_(near), far_(far) {
    axes_.push_back(first);
  }

  [[nodiscard]] std::int64_t length() const { return length_; }

  /// Takes from `copy` the axis that continues the run, if there is one.
  bool grow(StridedCopy& copy) {
    for (int k = 0; k < copy.axes.size(); ++k) {
      if (copy.axes[k].*near_ != length_ * copy.width) continue;
      length_ *= copy.axes[k].extent;
      axes_.push_back(copy.axes.take(k));
      return true;
    }
    return false;
  }

  /// The offsets of `count` items from `start` on, the last repeated to a multiple of `unit`.
  const std::int64_t* offsets(std::int64_t start, int count, int unit) {
    if (start != table_start_) {
      table_start_ = start;
      for (int done = 0; done < count;) done += fill(start + done, done, count - done);
      // Not a loop that copies each entry from the one before: clang 19 vectorises that wrongly.
      const std::int64_t last = table_[count - 1];
      std::fill_n(table_.begin() + count, (unit - count % unit) % unit, last);
    }
    return table_.data();
  }

 private:
  /// Enters items from `item` on at `slot`, to the end of the innermost axis or `most` of them.
  int fill(std::int64_t item, int slot, int most) {
    const auto count =
        static_cast<int>(std::min<std::int64_t>(most, axes_[0].extent - item % axes_[0].extent));
    std::int64_t offset = 0;
    for (const CopyAxis& axis : axes_) {
      offset += item % axis.extent * axis.*far_;
      item /= axis.extent;
    }
    const std::int64_t stride = axes_[0].*far_;
    for (int i = 0; i < count; ++i) table_[slot + i] = offset + i * stride;
    return count;
  }

  CopyAxes axes_;
  std::int64_t length_;
  std::int64_t CopyAxis::* near_;
  std::int64_t CopyAxis::* far_;
  std::array<std::int64_t, table_size> table_;
  std::int64_t table_start_ = -1;
};

/// A tile is transposed into a buffer in L1, from which whole columns go out. Both sides then use
/// each cache line at once, so strides that map all lines to one cache set cost little.
template <int width>
struct Tile {
  static constexpr int side = block_bytes / width;  ///< Of the squares that registers transpose.
  static constexpr int column_bytes = width == 1 ? 128 : 256;
  static constexpr int rows = column_bytes / width;
  static constexpr int columns = width == 1 ? 128 : 64;
  static constexpr int fewest_rows = width < 8 ? 8 : 16;  ///< Below that, a plain loop is faster.
  static constexpr int fewest_columns = std::max(side, width < 8 ? 4 : 8);
  static_assert(rows <= Run::table_size && columns <= Run::table_size);

  alignas(64) std::array<std::byte, std::size_t{columns} * column_bytes> buffer;

  /// Transposes `bytes` from each of `side` rows.
  template <int bytes>
  static HWY_INLINE void take_squares(const std::byte* from, const std::int64_t* row_offsets,
                                      std::byte* to) {
    const Tag<width, bytes> d;
    hn::Vec<decltype(d)> v[side];
#pragma GCC unroll 16
    for (int i = 0; i < side; ++i) v[i] = load(d, from + row_offsets[i]);
#pragma GCC unroll 4
    for (int round = 1; round < side; round *= 2) {
      decltype(v) mixed;
#pragma GCC unroll 8
      for (int i = 0; i < side / 2; ++i) {
        mixed[2 * i] = hn::InterleaveLower(d, v[i], v[i + side / 2]);
        mixed[2 * i + 1] = hn::InterleaveUpper(d, v[i], v[i + side / 2]);
      }
#pragma GCC unroll 16
      for (int i = 0; i < side; ++i) v[i] = mixed[i];
    }
#pragma GCC unroll 16
    for (int i = 0; i < side; ++i) {
      if constexpr (bytes == block_bytes) {
        store(v[i], to + i * column_bytes);
      } else {
        const hn::Half<decltype(d)> half;
        store(hn::LowerHalf(half, v[i]), to + i * column_bytes);
        store(hn::UpperHalf(half, v[i]), to + (side + i) * column_bytes);
      }
    }
  }

  /// Where a tile's rows come from, and its columns go.
  struct Place {
    const std::byte* from;
    const std::int64_t* HWY_RESTRICT row_offsets;
    int row_count;
    std::byte* to;
    const std::int64_t* HWY_RESTRICT column_offsets;
    int column_count;
  };

  template <int bytes>
  void take(const Place place) {
    constexpr int step = bytes / width;
    for (int row = 0; row < place.row_count; row += side) {
      for (int next = 0; next < place.column_count; next += step) {
        const std::int64_t column = std::min(next, place.column_count - step);
        // The processor cannot foresee the jumps from column to column that `give` will make.
        if (row * width % cache_line == 0) {
#pragma GCC unroll 4
          for (int i = 0; i < step; ++i) {
            const std::byte* start = place.to + place.column_offsets[column + i] + row * width;
            __builtin_prefetch(start + cache_line - 1, 1, 2);
          }
        }
        take_squares<bytes>(place.from + column * width, place.row_offsets + row,
                            buffer.data() + column * column_bytes + row * width);
      }
    }
  }

  void give(const Place place) {
    const int bytes = place.row_count * width;
    for (std::int64_t column = 0; column < place.column_count; ++column) {
      const std::byte* source = buffer.data() + column * column_bytes;
      std::byte* target = place.to + place.column_offsets[column];
      if (bytes >= vector_bytes) {
        const Tag<1> d;
        // With a fixed count, the compiler does not turn this into a call to memcpy.
#pragma GCC unroll 16
        for (int at = 0; at < column_bytes; at += vector_bytes) {
          if (at + vector_bytes >= bytes) break;
          store(load(d, source + at), target + at);
        }
        store(load(d, source + bytes - vector_bytes), target + bytes - vector_bytes);
      } else if (bytes >= 16) {
        copy_both_ends<16>(source, target, bytes);
      } else {
        copy_both_ends<8>(source, target, bytes);
      }
    }
  }
};

/// The last tile along a run overlaps the one before it, if it would be shorter than `least`.
struct Piece {
  std::int64_t start;
  int count;

  Piece(std::int64_t next, std::int64_t length, int least, int most)
      : start(std::min(next, length - least)),
        count(static_cast<int>(std::min<std::int64_t>(most, length - start))) {}
};

template <int width>
void transpose_plane(const std::byte* from, std::byte* to, Run& row, Run& column) {
  using T = Tile<width>;
  T tile;
  for (std::int64_t x = 0; x < row.length(); x += T::columns) {
    const Piece across(x, row.length(), T::side, T::columns);
    const std::int64_t* column_offsets = row.offsets(across.start, across.count, 1);
    for (std::int64_t y = 0; y < column.length(); y += T::rows) {
      const Piece down(y, column.length(), T::fewest_rows, T::rows);
      const typename T::Place place{.from = from + across.start * width,
                                    .row_offsets = column.offsets(down.start, down.count, T::side),
                                    .row_count = down.count,
                                    .to = to + down.start * width,
                                    .column_offsets = column_offsets,
                                    .column_count = across.count};
      if (across.count * width >= vector_bytes) {
        tile.template take<vector_bytes>(place);
      } else {
        tile.template take<block_bytes>(place);
      }
      tile.give(place);
    }
  }
}

/// `copy` has given up the axes `across` a row and `down` a column.
template <int width>
bool transpose_items(StridedCopy& copy, CopyAxis across, CopyAxis down) {
  if constexpr (width < block_bytes) {
    if (try_planes<width, true>(copy, down, across)) return true;
    if (try_planes<width, false>(copy, across, down)) return true;
  }
  Run row(across, &CopyAxis::from, &CopyAxis::to);
  Run column(down, &CopyAxis::to, &CopyAxis::from);
  for (bool grew = true; grew;) {
    grew = row.length() < Tile<width>::columns && row.grow(copy);
    grew |= column.length() < Tile<width>::rows && column.grow(copy);
  }
  constexpr int fewest_items = 128;
  if (row.length() < Tile<width>::fewest_columns || column.length() < Tile<width>::fewest_rows ||
      row.length() * column.length() < fewest_items) {
    return false;
  }
  for_each_position(copy.axes, copy.from, copy.to, [&](const std::byte* from, std::byte* to) {
    transpose_plane<width>(from, to, row, column);
  });
  return true;
}

bool transpose(const StridedCopy& original) {
  const CopyAxes& axes = original.axes;
  if (axes[0].to != original.width) return false;
  int k = 1;
  while (k < axes.size() && std::abs(axes[k].from) != original.width) ++k;
  if (k >= axes.size()) return false;
  StridedCopy copy = original;
  CopyAxis across = copy.axes.take(k);
  if (across.from < 0) copy.reverse(across);
  const CopyAxis down = copy.axes.take(0);
  switch (copy.width) {
    case 1: return transpose_items<1>(copy, across, down);
    case 2: return transpose_items<2>(copy, across, down);
    case 4: return transpose_items<4>(copy, across, down);
    case 8: return transpose_items<8>(copy, across, down);
    case 16: return transpose_items<16>(copy, across, down);
    default: return false;
  }
}

#endif

}  // namespace
}  // namespace nxa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
bool nxa::try_transpose(const StridedCopy& copy) { return NXA_SIMD_CHOOSE(transpose)(copy); }
#endif
