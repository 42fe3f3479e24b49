#include "kernels/copy.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <type_traits>

#include "array/memory.hpp"
#include "kernels/strided_copy.hpp"
#include "kernels/unaligned.hpp"

namespace nxa {
namespace {

void insert_in_order(CopyAxes& axes, CopyAxis axis) {
  axes.push_back(axis);
  for (int k = axes.size() - 1; k > 0 && axes[k - 1].to > axis.to; --k) {
    std::swap(axes[k - 1], axes[k]);
  }
}

void merge_runs(StridedCopy& copy) {
  CopyAxes& axes = copy.axes;
  for (int k = axes.size() - 1; k > 0; --k) {
    CopyAxis& inner = axes[k - 1];
    if (axes[k].from == inner.from * inner.extent && axes[k].to == inner.to * inner.extent) {
      inner.extent *= axes.take(k).extent;
    }
  }
  if (!axes.empty() && axes[0].from == copy.width && axes[0].to == copy.width) {
    copy.width *= axes.take(0).extent;
  }
}

/// The order in which to copy item by item: a piece of `line` at each index of `near`, then the
/// next piece, and all of that at each index of the axes that remain.
struct CopyWalk {
  CopyAxis line;
  CopyAxes near;  ///< Axes that come back to the cache lines that a piece touches.
  std::int64_t piece;

  explicit CopyWalk(StridedCopy& copy) {
    constexpr std::int64_t long_enough = 8;
    CopyAxes& axes = copy.axes;
    int longest = 0;
    for (int k = 1; k < axes.size() && axes[longest].extent < long_enough; ++k) {
      if (axes[k].extent > axes[longest].extent) longest = k;
    }
    line = axes.take(longest);
    for (int k = 0; k < longest; ++k) near.push_back(axes.take(0));
    const std::int64_t reach = std::min(std::abs(line.from), cache_line);
    for (int k = 0; k < axes.size();) {
      if (axes[k].from != 0 && std::abs(axes[k].from) < reach) {
        near.push_back(axes.take(k));
      } else {
        ++k;
      }
    }
    piece = near.empty() ? line.extent : 64;
  }
};

template <class Move>
void copy_items(StridedCopy& copy, Move move) {
  const CopyWalk walk(copy);
  const CopyAxis line = walk.line;
  for_each_position(copy.axes, copy.from, copy.to, [&](const std::byte* source, std::byte* target) {
    for (std::int64_t start = 0; start < line.extent; start += walk.piece) {
      const std::int64_t count = std::min(walk.piece, line.extent - start);
      for_each_position(walk.near, source + start * line.from, target + start * line.to,
                        [count, line, move](const std::byte* from, std::byte* to) {
#pragma GCC unroll 4
                          for (std::int64_t i = 0; i < count; ++i) {
                            move(from + i * line.from, to + i * line.to);
                          }
                        });
    }
  });
}

/// For items of at least `piece` bytes, and fewer than twice that.
template <int piece>
void copy_short_items(StridedCopy& copy) {
  if (copy.width == piece) {
    copy_items(copy, [](const std::byte* from, std::byte* to) { std::memcpy(to, from, piece); });
  } else if constexpr (piece > 1) {
    copy_items(copy, [width = copy.width](const std::byte* from, std::byte* to) {
      copy_both_ends<piece>(from, to, width);
    });
  }
}

void copy_item_by_item(StridedCopy& copy) {
  const std::int64_t width = copy.width;
  if (width < 2) return copy_short_items<1>(copy);
  if (width < 4) return copy_short_items<2>(copy);
  if (width < 8) return copy_short_items<4>(copy);
  if (width < 16) return copy_short_items<8>(copy);
  if (width < 32) return copy_short_items<16>(copy);
  if (width < 64) return copy_short_items<32>(copy);
  for_each_position(copy.axes, copy.from, copy.to, [width](const std::byte* from, std::byte* to) {
    std::memcpy(to, from, width);
  });
}

constexpr int fill_bytes = 16;

template <int width>
void fill_runs(StridedCopy& copy) {
  const std::int64_t bytes = copy.axes.take(0).extent * width;
  for_each_position(copy.axes, copy.from, copy.to, [bytes](const std::byte* from, std::byte* to) {
    using Word = WordOfWidth<width>;
    std::array<Word, fill_bytes / width> pattern;
    pattern.fill(load_unaligned<Word>(from));
#pragma GCC unroll 4
    for (std::int64_t done = 0; done + fill_bytes < bytes; done += fill_bytes) {
      store_unaligned(pattern, to + done);
    }
    store_unaligned(pattern, to + bytes - fill_bytes);
  });
}

bool try_fill(StridedCopy& copy) {
  const CopyAxis run = copy.axes[0];
  if (run.from != 0 || run.to != copy.width || run.extent * run.to < fill_bytes) return false;
  switch (copy.width) {
    case 1: fill_runs<1>(copy); return true;
    case 2: fill_runs<2>(copy); return true;
    case 4: fill_runs<4>(copy); return true;
    case 8: fill_runs<8>(copy); return true;
    default: return false;
  }
}

bool has_few_items(const StridedCopy& copy) {
  std::int64_t items = 1;
  for (const CopyAxis& axis : copy.axes) items *= axis.extent;
  return items < 128;
}

}  // namespace

void copy_block(const ConstBlock& from, const Block& to) {
  StridedCopy copy;
  copy.from = from.data;
  copy.to = to.data;
  copy.width = width_of(to.dtype);
  for (int k = 0; k < to.rank(); ++k) {
    if (to.shape[k] == 0) return;
    if (to.shape[k] == 1) continue;
    CopyAxis axis{to.shape[k], from.strides[k] * copy.width, to.strides[k] * copy.width};
    if (axis.to < 0) copy.reverse(axis);
    insert_in_order(copy.axes, axis);
  }
  merge_runs(copy);
  if (copy.axes.empty()) {
    std::memcpy(copy.to, copy.from, copy.width);
    return;
  }
  if (try_fill(copy)) return;
  if (!has_few_items(copy)) {
    if (try_transpose(copy)) return;
    shuffle_what_repeats(copy);
  }
  copy_item_by_item(copy);
}

void copy_words(const std::byte* from, std::int64_t from_step, std::byte* to, std::int64_t to_step,
                std::int64_t count, int width) {
  const auto copy = [&](auto bytes) {
    for (std::int64_t i = 0; i < count; ++i) {
      std::memcpy(to + i * to_step, from + i * from_step, bytes);
    }
  };
  switch (width) {
    case 1: return copy(std::integral_constant<int, 1>{});
    case 2: return copy(std::integral_constant<int, 2>{});
    case 4: return copy(std::integral_constant<int, 4>{});
    case 8: return copy(std::integral_constant<int, 8>{});
    default: return copy(width);
  }
}

void keep_low_bits(std::byte* data, std::int64_t count, int bits) {
  const std::uint64_t mask = 0x0101010101010101U * ((1U << bits) - 1);
  std::int64_t i = 0;
  for (; i + 8 <= count; i += 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, data + i, 8);
    word &= mask;
    std::memcpy(data + i, &word, 8);
  }
  for (; i < count; ++i) data[i] &= std::byte(mask);
}

}  // namespace nxa
