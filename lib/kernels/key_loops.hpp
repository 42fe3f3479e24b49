// The vector loops from which sorting and selection are composed. A Key is std::int32_t or
// std::int64_t: a value's bits under a Ranking.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/ranking.hpp"

namespace nxa {

/// A key of 64 bits with its element's index, ordered as one unsigned integer of 128 bits.
struct WideRecord {
  std::uint64_t low;
  std::uint64_t high;

  friend bool operator<(const WideRecord& a, const WideRecord& b) {
    return a.high != b.high ? a.high < b.high : a.low < b.low;
  }
};

/// The columns that sort_columns takes.
inline constexpr int network_lanes = 32;

/// The keys that are made at a time, to stay in the fastest cache.
inline constexpr std::int64_t key_strip = 1024;

/// Those of the current SIMD target.
template <class Key>
struct KeyLoops {
  /// `from` and `to` are the same, or do not overlap.
  void (*keys_of)(const Ranking<Key>& ranking, const Key* from, Key* to, std::int64_t count);
  void (*bits_of)(const Ranking<Key>& ranking, const Key* from, Key* to, std::int64_t count);

  /// The place of the first that is below `bound`, or `count`.
  std::int64_t (*find_below)(const Key* keys, std::int64_t count, Key bound);
  std::int64_t (*count_equal)(const Key* keys, std::int64_t count, Key key);

  void (*sort)(Key* keys, std::int64_t count);

  /// Sorts each column of `rows` contiguous rows of `network_lanes` keys. It makes more comparisons
  /// than sort, but many at once and without a branch, so it wins on short columns.
  void (*sort_columns)(Key* keys, std::int64_t rows);

  /// Finds the keys that a sort would put at `ranks`, which increase. Overwrites `keys`, and as
  /// many of `scratch`.
  void (*select)(Key* keys, Key* scratch, std::int64_t count, std::span<const std::int64_t> ranks,
                 Key* found);

  /// As search_sorted, for the bits of `count` sorted values and a strip of keys.
  void (*search)(const Ranking<Key>& ranking, const Key* sorted, std::int64_t count,
                 bool after_equals, std::span<const Key> keys, std::int64_t* places);
};

template <class Key>
[[nodiscard]] KeyLoops<Key> key_loops();

void sort_wide_records(WideRecord* records, std::int64_t count);

}  // namespace nxa
