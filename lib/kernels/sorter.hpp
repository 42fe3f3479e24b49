// Sorting values of an *ordered dtype*: a float or an integer of 32 or 64 bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "kernels/block.hpp"
#include "kernels/rows.hpp"

namespace nxa {

/// NaN goes last in both directions.
struct Ordering {
  bool descending = false;

  /// Whether the results are the values' indices, as int64. Of equal values the earliest is then
  /// the first, and the two zeros are equal. An index beside a value of 32 bits is below 2^32.
  bool numbered = false;
};

/// It turns each value into a *record*: an integer that also holds the index, if that is wanted.
/// Records are sorted and merged by their own order, and then *finished* into results. Any number
/// of threads may use it at once.
class Sorter {
 public:
  virtual ~Sorter() = default;

  /// As wide as a record.
  [[nodiscard]] virtual Dtype record_dtype() const = 0;

  /// Fills each row of the matrix `to` with the first of that row of `values`, whose indices count
  /// from `first_index`: as results if it `finishes`, and else as records.
  virtual void sort_rows(const ConstBlock& values, std::int64_t first_index, const Block& to,
                         bool finishes, const Allocate& allocate) const = 0;

  virtual void sort(std::byte* records, std::int64_t count) const = 0;

  /// `results` may be where the records are.
  virtual void finish(const std::byte* records, std::int64_t count, std::byte* results) const = 0;

  /// How many of the sorted `records` are below `record`, and how many are not above it.
  [[nodiscard]] virtual std::pair<std::int64_t, std::int64_t> places_of(
      const std::byte* record, const std::byte* records, std::int64_t count) const = 0;
};

[[nodiscard]] std::unique_ptr<const Sorter> make_sorter(Dtype dtype, const Ordering& ordering);

/// Whether so few of a row are wanted that one scan finds them, without a sort.
[[nodiscard]] constexpr bool is_short_prefix(std::int64_t wanted, std::int64_t length) {
  return length >= 256 && wanted <= length / 16;
}

/// For each of `values`, writes how many of `sorted` come before it, or with `after_equals` do not
/// come after it. Both are contiguous, and of one ordered dtype; `sorted` is not empty.
void search_sorted(const ConstBlock& sorted, const ConstBlock& values, bool after_equals,
                   std::int64_t* places);

}  // namespace nxa
