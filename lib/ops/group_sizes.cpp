#include "ops/group_sizes.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "kernels/loops.hpp"

namespace nxa::ops {
namespace {

using Series = Grouping::Series;

/// Ranges of an axis, one after another.
class IndexRanges {
 public:
  void add(std::int64_t first, std::int64_t count) {
    if (ranges_.empty() || ranges_.back().first + size_ - ranges_.back().place != first) {
      ranges_.push_back({first, size_});
    }
    size_ += count;
  }

  [[nodiscard]] std::int64_t size() const { return size_; }

  [[nodiscard]] Expr taken_from(const Expr& values, int axis) const {
    if (ranges_.size() == 1) {
      Box box = whole_box(values.shape());
      box.set(axis, ranges_[0].first, size_);
      return computed("by", graph::slice(node_of(values), box));
    }
    const auto ranges = std::make_shared<const std::vector<Entry>>(ranges_);
    const auto look_up = [ranges](const std::byte* from, std::byte* to, std::int64_t count) {
      for (std::int64_t i = 0; i < count; ++i) {
        const std::int64_t place = elements_at<std::int64_t>(from)[i];
        const Entry& range = std::ranges::upper_bound(*ranges, place, {}, &Entry::place)[-1];
        elements_at<std::int64_t>(to)[i] = range.first + place - range.place;
      }
    };
    const std::string name = fmt::format("ranges {}", static_cast<const void*>(ranges.get()));
    const NodePtr indices = graph::apply(graph::iota({size_}), Dtype::int64, name, look_up);
    return take(values, computed("by", indices), axis);
  }

 private:
  struct Entry {
    std::int64_t first = 0;
    std::int64_t place = 0;  // Where it starts among all.
  };

  std::vector<Entry> ranges_;
  std::int64_t size_ = 0;
};

/// For each size, the runs of the groups that have it, by group.
std::map<std::int64_t, std::vector<Series>> series_by_size(const Grouping& grouping) {
  std::map<std::int64_t, std::vector<Series>> by_size;
  const std::vector<Series> all = grouping.series_in({0, grouping.extent()});
  if (grouping.is_sorted()) {
    for (const Series& series : all) by_size[series.length].push_back(series);
    return by_size;
  }
  std::vector<Series> runs;
  std::vector<std::int64_t> sizes(grouping.group_count());
  for (const Series& series : all) {
    for (std::int64_t run = 0; run < series.runs; ++run) {
      runs.push_back({series.first + run * series.length, series.length, 1, series.group + run});
      sizes[series.group + run] += series.length;
    }
  }
  std::ranges::stable_sort(runs, {}, &Series::group);
  for (const Series& run : runs) by_size[sizes[run.group]].push_back(run);
  return by_size;
}

}  // namespace

Expr reduce_by_size(const Expr& values, const Dims& whole, std::span<const GroupedAxis> grouped,
                    const PlainReduction& reduction) {
  if (grouped.empty()) return reduction(values, whole);
  const int axis = grouped.back().axis;
  const Grouping& grouping = grouped.back().grouping;
  const auto before = static_cast<int>(std::ranges::lower_bound(whole, axis) - whole.begin());
  Dims reduced = whole;
  for (int k = before; k < reduced.size(); ++k) ++reduced[k];
  reduced.insert(before, axis + 1);
  const auto reduce = [&](const Expr& members, std::int64_t size) {
    Dims shape = members.shape();
    shape[axis] /= size;
    shape.insert(axis + 1, size);
    return reduce_by_size(reshape(members, shape), reduced, grouped.first(grouped.size() - 1),
                          reduction);
  };
  if (grouping.extent() == 0) return reduce(values, 1);

  std::vector<Expr> results;
  std::map<std::int64_t, Grouping::Interval> places;  // Of neighbouring groups, by the first.
  std::int64_t done = 0;
  for (const auto& [size, all] : series_by_size(grouping)) {
    IndexRanges members;
    for (const Series& series : all) {
      const Grouping::Interval place{done, done + series.runs};
      if (places.emplace(series.group, place).second) done = place.past;
      members.add(series.first, series.length * series.runs);
    }
    results.push_back(reduce(members.taken_from(values, axis), size));
  }
  if (results.size() == 1) return results[0];
  IndexRanges in_order;
  for (const auto& [group, place] : places) in_order.add(place.first, place.size());
  return in_order.taken_from(cat(results, axis - before), axis - before);
}

}  // namespace nxa::ops
