#include "kernels/sorter.hpp"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "kernels/unaligned.hpp"

namespace nxa {
namespace {

/// A Record is the Key itself, or twice as wide, with the index in its low half.
template <class Key, class Record>
class RecordSorter final : public Sorter {
  static constexpr bool is_numbered = !std::is_same_v<Key, Record>;
  static constexpr bool is_wide = std::is_same_v<Record, WideRecord>;
  static constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;
  using Word = std::conditional_t<is_wide, Key, Record>;

 public:
  RecordSorter(Dtype dtype, bool descending)
      : ranking_(ranking_of<Key>(dtype, {.reversed = descending, .zeros_tie = is_numbered})) {}

  Dtype record_dtype() const override {
    if (is_wide) return Dtype::complex128;
    return sizeof(Record) == 4 ? Dtype::int32 : Dtype::int64;
  }

  void sort_rows(const ConstBlock& values, std::int64_t first_index, const Block& to, bool finishes,
                 const Allocate& allocate) const override {
    if constexpr (!is_wide) {
      if (suits_network(values)) return sort_abreast(values, first_index, to, finishes, allocate);
    }
    const std::int64_t length = values.shape[1];
    const std::int64_t wanted = to.shape[1];
    const bool scans = is_short_prefix(wanted, length);
    const bool in_place = wanted == length && width_of(to.dtype) == sizeof(Record);
    Record* scratch =
        in_place ? nullptr : allocate_elements<Record>(allocate, scans ? room_for(wanted) : length);
    const std::int64_t band_bytes = band_of(to, 0, band_rows).size() * width_of(to.dtype);
    std::byte* staging = has_contiguous_rows(to) ? nullptr : allocate(band_bytes);
    for_each_band(values, allocate, [&](std::int64_t first, const ConstBlock& band) {
      const Block target = band_of(to, first, band_rows);
      const Block rows = staging != nullptr ? dense_block(staging, to.dtype, target.shape) : target;
      for (std::int64_t row = 0; row < band.shape[0]; ++row) {
        const Key* bits = elements_at<Key>(band.data) + row * band.strides[0];
        std::byte* results = rows.at({row, 0});
        Record* records = in_place ? elements_at<Record>(results) : scratch;
        if (scans) {
          find_first(bits, length, first_index, wanted, records);
        } else {
          sort_all(bits, length, first_index, records);
        }
        if (finishes) {
          finish(reinterpret_cast<std::byte*>(records), wanted, results);
        } else if (!in_place) {
          std::memcpy(results, records, wanted * sizeof(Record));
        }
      }
      if (staging != nullptr) copy_block(rows, target);
    });
  }

  void sort(std::byte* records, std::int64_t count) const override {
    sort_records(elements_at<Record>(records), count);
  }

  void finish(const std::byte* records, std::int64_t count, std::byte* results) const override {
    if constexpr (is_numbered) {
      for (std::int64_t i = 0; i < count; ++i) {
        store_unaligned(index_in(load_unaligned<Record>(records, i)), results, i);
      }
    } else {
      keys_.bits_of(ranking_, elements_at<Key>(records), elements_at<Key>(results), count);
    }
  }

  std::pair<std::int64_t, std::int64_t> places_of(const std::byte* record, const std::byte* records,
                                                  std::int64_t count) const override {
    const Record* all = elements_at<Record>(records);
    const auto [first, past] = std::equal_range(all, all + count, load_unaligned<Record>(record));
    return {first - all, past - all};
  }

 private:
  static Record record_of(Key key, std::int64_t index) {
    if constexpr (is_wide) {
      return {std::uint64_t(index), std::uint64_t(key) ^ sign_bit};
    } else {
      return is_numbered ? Record(std::int64_t{key} << 32 | index) : key;
    }
  }

  static Key key_in(const Record& record) {
    if constexpr (is_wide) {
      return Key(record.high ^ sign_bit);
    } else {
      return Key(is_numbered ? std::int64_t{record} >> 32 : record);
    }
  }

  static std::int64_t index_in(const Record& record) {
    if constexpr (is_wide) {
      return std::int64_t(record.low);
    } else {
      return record & 0xffffffff;
    }
  }

  void sort_records(Record* records, std::int64_t count) const {
    if constexpr (is_wide) {
      sort_wide_records(records, count);
    } else {
      words_.sort(records, count);
    }
  }

  void sort_all(const Key* bits, std::int64_t count, std::int64_t first_index,
                Record* records) const {
    if constexpr (is_numbered) {
      const auto number = [&](std::int64_t first, std::int64_t length, const Key* keys) {
        for (std::int64_t i = 0; i < length; ++i) {
          records[first + i] = record_of(keys[i], first_index + first + i);
        }
      };
      for_each_strip_of_keys(bits, count, keys_, ranking_, number);
    } else {
      keys_.keys_of(ranking_, bits, records, count);
    }
    sort_records(records, count);
  }

  static std::int64_t room_for(std::int64_t wanted) {
    return std::max<std::int64_t>(2 * wanted, 32);
  }

  /// Gathers those that beat the worst so far, and drops the surplus whenever there is no room.
  void find_first(const Key* bits, std::int64_t count, std::int64_t first_index,
                  std::int64_t wanted, Record* records) const {
    const std::int64_t room = room_for(wanted);
    sort_all(bits, room, first_index, records);
    std::int64_t held = wanted;
    Key bound = key_in(records[wanted - 1]);
    const auto scan = [&](std::int64_t first, std::int64_t length, const Key* keys) {
      for (std::int64_t i = 0; i < length; ++i) {
        if (keys[i] >= bound) i += keys_.find_below(keys + i, length - i, bound);
        if (i == length) break;
        records[held++] = record_of(keys[i], first_index + room + first + i);
        if (held < room) continue;
        sort_records(records, std::exchange(held, wanted));
        bound = key_in(records[wanted - 1]);
      }
    };
    for_each_strip_of_keys(bits + room, count - room, keys_, ranking_, scan);
    sort_records(records, held);
  }

  void sort_abreast(const ConstBlock& values, std::int64_t first_index, const Block& to,
                    bool finishes, const Allocate& allocate) const {
    const std::int64_t length = values.shape[1];
    const std::int64_t size = length * network_lanes;
    Record* numbered = is_numbered ? allocate_elements<Record>(allocate, size) : nullptr;
    const auto sort_band = [&](std::int64_t first, std::int64_t rows, Key* keys) {
      Record* records = numbered;
      if constexpr (is_numbered) {
        for (std::int64_t i = 0; i < size; ++i) {
          records[i] = record_of(keys[i], first_index + i / network_lanes);
        }
      } else {
        records = keys;
      }
      words_.sort_columns(records, length);
      const Block sorted = network_block(records, to.dtype, {rows, to.shape[1]});
      if (finishes) finish(sorted.data, to.shape[1] * network_lanes, sorted.data);
      copy_block(sorted, band_of(to, first, rows));
    };
    for_each_network(values, keys_, ranking_, allocate, sort_band);
  }

  Ranking<Key> ranking_;
  KeyLoops<Key> keys_ = key_loops<Key>();
  KeyLoops<Word> words_ = key_loops<Word>();
};

template <class Key>
void search_keys(const ConstBlock& sorted, const ConstBlock& values, bool after_equals,
                 std::int64_t* all_places) {
  const Ranking<Key> ranking = ranking_of<Key>(sorted.dtype, {.zeros_tie = true});
  const KeyLoops<Key> loops = key_loops<Key>();
  const auto search = [&](std::int64_t first, std::int64_t count, const Key* keys) {
    loops.search(ranking, elements_at<Key>(sorted.data), sorted.size(), after_equals,
                 {keys, std::size_t(count)}, all_places + first);
  };
  for_each_strip_of_keys(elements_at<Key>(values.data), values.size(), loops, ranking, search);
}

}  // namespace

std::unique_ptr<const Sorter> make_sorter(Dtype dtype, const Ordering& ordering) {
  const auto make = [&]<class Key, class Numbered>(Key, Numbered) -> std::unique_ptr<const Sorter> {
    if (!ordering.numbered) {
      return std::make_unique<RecordSorter<Key, Key>>(dtype, ordering.descending);
    }
    return std::make_unique<RecordSorter<Key, Numbered>>(dtype, ordering.descending);
  };
  return width_of(dtype) == 4 ? make(std::int32_t{}, std::int64_t{})
                              : make(std::int64_t{}, WideRecord{});
}

void search_sorted(const ConstBlock& sorted, const ConstBlock& values, bool after_equals,
                   std::int64_t* places) {
  const auto search =
      width_of(sorted.dtype) == 4 ? search_keys<std::int32_t> : search_keys<std::int64_t>;
  search(sorted, values, after_equals, places);
}

}  // namespace nxa
