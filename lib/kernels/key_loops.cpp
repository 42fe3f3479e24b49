#include "kernels/key_loops.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "kernels/loops.hpp"
#include "kernels/simd.hpp"

// Highway's assertions would need its library.
#undef HWY_IS_DEBUG_BUILD
#define HWY_IS_DEBUG_BUILD 0

// Else newer releases seed their pivots through Highway's shared library, which is not linked.
#define VQSORT_ONLY_STATIC 1

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/key_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <hwy/contrib/sort/traits-inl.h>
#include <hwy/contrib/sort/traits128-inl.h>
#include <hwy/contrib/sort/vqsort-inl.h>

#undef NXA_HAS_VECTORS
#define NXA_HAS_VECTORS (HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128)

HWY_BEFORE_NAMESPACE();
namespace nxa::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

#if NXA_HAS_VECTORS
template <class Traits, class Lane>
void vqsort(Lane* lanes, std::int64_t count) {
  alignas(64) std::array<Lane, 8192 / sizeof(Lane)> scratch;
  hn::Sort(hn::SortTag<Lane>(), hn::detail::SharedTraits<Traits>(), lanes, count, scratch.data());
}
#endif

void sort_wide(WideRecord* records, std::int64_t count) {
#if NXA_HAS_VECTORS
  using Traits = hn::detail::Traits128<hn::detail::OrderAscending128>;
  if (count > 8) return vqsort<Traits>(&records->low, 2 * count);
#endif
  std::sort(records, records + count);
}

template <class Key>
struct Keys {
  static constexpr hn::ScalableTag<Key> tag{};
  static constexpr auto lanes = static_cast<std::int64_t>(hn::MaxLanes(tag));

  static void keys_of(const Ranking<Key>& given, const Key* from, Key* to, std::int64_t count) {
    const Ranking<Key> ranking = given;  // No store can change a copy.
    NXA_INDEPENDENT
    for (std::int64_t i = 0; i < count; ++i) to[i] = ranking.key(from[i]);
  }

  static void bits_of(const Ranking<Key>& given, const Key* from, Key* to, std::int64_t count) {
    const Ranking<Key> ranking = given;
    NXA_INDEPENDENT
    for (std::int64_t i = 0; i < count; ++i) to[i] = ranking.bits(from[i]);
  }

  static std::int64_t find_below(const Key* keys, std::int64_t count, Key bound) {
    const auto bounds = hn::Set(tag, bound);
    std::int64_t i = 0;
    for (; i + lanes <= count; i += lanes) {
      const auto below = hn::Lt(hn::LoadU(tag, keys + i), bounds);
      if (!hn::AllFalse(tag, below)) return i + hn::FindFirstTrue(tag, below);
    }
    while (i < count && keys[i] >= bound) ++i;
    return i;
  }

  static std::int64_t count_equal(const Key* keys, std::int64_t count, Key key) {
    std::int64_t equal = 0;
    std::int64_t i = 0;
    for (; i + lanes <= count; i += lanes) {
      equal += hn::CountTrue(tag, hn::Eq(hn::LoadU(tag, keys + i), hn::Set(tag, key)));
    }
    return equal + std::count(keys + i, keys + count, key);
  }

  static void sort(Key* keys, std::int64_t count) {
#if NXA_HAS_VECTORS
    using Traits = hn::detail::TraitsLane<hn::detail::OrderAscending<Key>>;
    if (count > 8) return vqsort<Traits>(keys, count);
#endif
    std::sort(keys, keys + count);
  }

  static HWY_INLINE void order_rows(Key* first, Key* second) {
    NXA_UNROLLED
    for (std::int64_t lane = 0; lane < network_lanes; lane += lanes) {
      const auto a = hn::LoadU(tag, first + lane);
      const auto b = hn::LoadU(tag, second + lane);
      hn::StoreU(hn::Min(a, b), tag, first + lane);
      hn::StoreU(hn::Max(a, b), tag, second + lane);
    }
  }

  /// Batcher's merge exchange.
  static void sort_columns(Key* keys, std::int64_t rows) {
    const auto top = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(rows) / 2);
    for (std::int64_t bit = top; bit > 0; bit /= 2) {
      std::int64_t start = 0;
      std::int64_t gap = bit;
      for (std::int64_t span = top; span >= bit; gap = span - bit, span /= 2, start = bit) {
        // The rows whose `bit` is that of `start`.
        for (std::int64_t row = start; row + gap < rows; row = (((row | bit) + 1) & ~bit) | start) {
          order_rows(keys + row * network_lanes, keys + (row + gap) * network_lanes);
        }
      }
    }
  }

  static Key pivot_of(const Key* keys, std::int64_t count) {
    const auto median = [](Key a, Key b, Key c) {
      return std::max(std::min(a, b), std::min(std::max(a, b), c));
    };
    const std::int64_t step = count / 9;
    const auto third = [&](const Key* at) { return median(at[0], at[step], at[2 * step]); };
    return median(third(keys), third(keys + 3 * step), third(keys + 6 * step));
  }

  struct Sides {
    std::int64_t below = 0;
    std::int64_t above = 0;
  };

  /// Those below the pivot go to the start of `keys`, and those above it to `scratch`.
  static Sides split(Key* keys, Key* scratch, std::int64_t count, Key pivot) {
    Sides sides;
    const auto pivots = hn::Set(tag, pivot);
    std::int64_t i = 0;
    for (; i + lanes <= count; i += lanes) {
      const auto some = hn::LoadU(tag, keys + i);
      sides.below += hn::CompressStore(some, hn::Lt(some, pivots), tag, keys + sides.below);
      sides.above += hn::CompressStore(some, hn::Gt(some, pivots), tag, scratch + sides.above);
    }
    for (; i < count; ++i) {
      const Key key = scratch[sides.above] = keys[sides.below] = keys[i];
      sides.below += key < pivot ? 1 : 0;
      sides.above += key > pivot ? 1 : 0;
    }
    return sides;
  }

  /// `first` is the rank of the least of the keys. Pivots that keep missing end in a sort.
  static void select_from(Key* keys, Key* scratch, std::int64_t count, std::int64_t first,
                          std::span<const std::int64_t> ranks, Key* found, int tries) {
    if (ranks.empty()) return;
    if (count <= 64 || tries == 0) {
      sort(keys, count);
      for (const std::int64_t rank : ranks) *found++ = keys[rank - first];
      return;
    }
    const Key pivot = pivot_of(keys, count);
    const auto [below, above] = split(keys, scratch, count, pivot);
    const std::int64_t first_above = first + count - above;
    const std::size_t left = std::ranges::lower_bound(ranks, first + below) - ranks.begin();
    const std::size_t right = std::ranges::lower_bound(ranks, first_above) - ranks.begin();
    std::fill(found + left, found + right, pivot);
    select_from(keys, scratch + above, below, first, ranks.first(left), found, tries - 1);
    select_from(scratch, keys, above, first_above, ranks.subspan(right), found + right, tries - 1);
  }

  static void select(Key* keys, Key* scratch, std::int64_t count,
                     std::span<const std::int64_t> ranks, Key* found) {
    select_from(keys, scratch, count, 0, ranks, found, 2 * std::bit_width<std::uint64_t>(count));
  }

  /// The searches take each step together, so that they wait for memory at the same time.
  static void search(const Ranking<Key>& ranking, const Key* sorted, std::int64_t count,
                     bool after_equals, std::span<const Key> keys, std::int64_t* places) {
    const std::int64_t sought = std::ssize(keys);
    std::array<Key, key_strip> passed;
    const auto advance = [&](std::int64_t step) {
      for (std::int64_t i = 0; i < sought; ++i) passed[i] = sorted[places[i] + step - 1];
      keys_of(ranking, passed.data(), passed.data(), sought);
      const Key tie = after_equals ? 1 : 0;
      NXA_INDEPENDENT
      for (std::int64_t i = 0; i < sought; ++i) {
        places[i] +=
            step & -std::int64_t{Key{passed[i] < keys[i]} | (tie & Key{passed[i] == keys[i]})};
      }
    };
    std::fill_n(places, keys.size(), 0);
    for (; count > 1; count -= count / 2) advance(count / 2);
    advance(1);
  }

  static KeyLoops<Key> all() {
    return {keys_of, bits_of, find_below, count_equal, sort, sort_columns, select, search};
  }
};

KeyLoops<std::int32_t> narrow_key_loops() { return Keys<std::int32_t>::all(); }
KeyLoops<std::int64_t> wide_key_loops() { return Keys<std::int64_t>::all(); }

}  // namespace
}  // namespace nxa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE

#if HWY_MAJOR == 1 && HWY_MINOR == 0
// The seed of the sort's pivots, which is all that these versions want of Highway's library.
[[gnu::weak]] void hwy::Sorter::Fill24Bytes(const void* /*seed_heap*/, size_t seed_num,
                                            void* bytes) {
  const std::array<std::uint64_t, 3> seed{0x9e3779b97f4a7c15, 0xbf58476d1ce4e5b9, seed_num};
  std::memcpy(bytes, seed.data(), sizeof seed);
}
#endif

namespace nxa {

template <>
KeyLoops<std::int32_t> key_loops() {
  return NXA_SIMD_CHOOSE(narrow_key_loops)();
}

template <>
KeyLoops<std::int64_t> key_loops() {
  return NXA_SIMD_CHOOSE(wide_key_loops)();
}

void sort_wide_records(WideRecord* records, std::int64_t count) {
  NXA_SIMD_CHOOSE(sort_wide)(records, count);
}

}  // namespace nxa
#endif
