// How the indices of an axis fall into groups, for reductions that give a value for each.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace nxa {

/// An axis, cut into runs of neighbouring indices, each of which belongs to a numbered group. No
/// group is empty. Immutable, and cheap to copy.
class Grouping {
 public:
  /// The indices, or groups, from `first` to below `past`.
  struct Interval {
    std::int64_t first = 0;
    std::int64_t past = 0;

    [[nodiscard]] std::int64_t size() const { return past - first; }
  };

  /// Neighbouring runs of one length, whose groups count up by one, so that strides reach them all.
  /// The days of hourly values are one series, however many they are.
  struct Series {
    std::int64_t first = 0;  ///< Index.
    std::int64_t length = 0;
    std::int64_t runs = 0;
    std::int64_t group = 0;  ///< Of the first run.

    [[nodiscard]] std::int64_t past() const { return first + length * runs; }
  };

  /// Adds a run after those of `series`.
  static void append(std::vector<Series>& series, std::int64_t length, std::int64_t group);

  /// They follow each other from index 0.
  explicit Grouping(std::vector<Series> series);

  /// Each run is a group, of `length` indices unless it is the last.
  Grouping(std::int64_t extent, std::int64_t length);

  [[nodiscard]] std::int64_t extent() const { return extent_; }
  [[nodiscard]] std::int64_t group_count() const { return group_count_; }
  [[nodiscard]] std::int64_t longest_run() const { return longest_run_; }

  /// Whether each group is one run, and they are in order.
  [[nodiscard]] bool is_sorted() const { return is_sorted_; }

  [[nodiscard]] std::int64_t group_at(std::int64_t index) const;

  /// The indices of these groups; all indices unless it is sorted.
  [[nodiscard]] Interval indices_of(Interval groups) const;

  /// The runs within `indices`, which are not empty, cut off at both ends.
  [[nodiscard]] std::vector<Series> series_in(Interval indices) const;

  /// About the most groups that `count` neighbouring indices have.
  [[nodiscard]] std::int64_t most_groups_in(std::int64_t count) const;

  [[nodiscard]] double series_per_index() const;

  /// The same for equal groupings.
  [[nodiscard]] const std::string& signature() const { return signature_; }

 private:
  struct Table {
    std::vector<Series> series;
    std::vector<std::int64_t> runs_before;  ///< Each of them.
  };

  /// Their numbers.
  [[nodiscard]] std::size_t series_at(std::int64_t index) const;
  [[nodiscard]] std::int64_t run_at(std::int64_t index) const;

  std::shared_ptr<const Table> table_;
  std::int64_t extent_ = 0;
  std::int64_t group_count_ = 0;
  std::int64_t longest_run_ = 1;
  bool is_sorted_ = true;
  std::string signature_;
};

struct GroupedAxis {
  int axis = 0;
  Grouping grouping;
};

}  // namespace nxa
