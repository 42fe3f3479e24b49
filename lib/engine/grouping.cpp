#include "engine/grouping.hpp"

#include <algorithm>
#include <functional>
#include <string_view>
#include <utility>

#include <fmt/format.h>

namespace nxa {
namespace {

std::vector<Grouping::Series> even_runs(std::int64_t extent, std::int64_t length) {
  std::vector<Grouping::Series> series;
  if (extent >= length) series.push_back({.length = length, .runs = extent / length});
  if (extent % length > 0) Grouping::append(series, extent % length, extent / length);
  return series;
}

}  // namespace

void Grouping::append(std::vector<Series>& series, std::int64_t length, std::int64_t group) {
  const Series last = series.empty() ? Series() : series.back();
  if (last.length == length && last.group + last.runs == group) {
    ++series.back().runs;
  } else {
    series.push_back({last.past(), length, 1, group});
  }
}

Grouping::Grouping(std::vector<Series> series) {
  const std::string_view bytes(reinterpret_cast<const char*>(series.data()),
                               series.size() * sizeof(Series));
  signature_ = fmt::format("{} series {}", series.size(), std::hash<std::string_view>()(bytes));
  Table table{std::move(series)};
  table.runs_before.reserve(table.series.size());
  std::int64_t runs = 0;
  for (const Series& each : table.series) {
    extent_ = each.past();
    group_count_ = std::max(group_count_, each.group + each.runs);
    longest_run_ = std::max(longest_run_, each.length);
    is_sorted_ = is_sorted_ && each.group == runs;
    table.runs_before.push_back(runs);
    runs += each.runs;
  }
  table_ = std::make_shared<const Table>(std::move(table));
}

Grouping::Grouping(std::int64_t extent, std::int64_t length)
    : Grouping(even_runs(extent, length)) {}

std::size_t Grouping::series_at(std::int64_t index) const {
  const std::vector<Series>& all = table_->series;
  return std::ranges::upper_bound(all, index, {}, &Series::first) - all.begin() - 1;
}

std::int64_t Grouping::run_at(std::int64_t index) const {
  const std::size_t number = series_at(index);
  const Series& series = table_->series[number];
  return table_->runs_before[number] + (index - series.first) / series.length;
}

std::int64_t Grouping::group_at(std::int64_t index) const {
  const Series& series = table_->series[series_at(index)];
  return series.group + (index - series.first) / series.length;
}

Grouping::Interval Grouping::indices_of(Interval groups) const {
  if (!is_sorted_) return {0, extent_};
  const auto start_of = [&](std::int64_t group) {
    const Series& series = std::ranges::upper_bound(table_->series, group, {}, &Series::group)[-1];
    return series.first + (group - series.group) * series.length;
  };
  return {start_of(groups.first), start_of(groups.past)};
}

std::vector<Grouping::Series> Grouping::series_in(Interval indices) const {
  std::vector<Series> parts;
  std::size_t number = series_at(indices.first);
  for (std::int64_t at = indices.first; at < indices.past; at = parts.back().past()) {
    if (at == table_->series[number].past()) ++number;
    const Series& whole = table_->series[number];
    const std::int64_t left = std::min(whole.past(), indices.past) - at;
    const std::int64_t length = std::min(whole.length - (at - whole.first) % whole.length, left);
    parts.push_back({at, length, length == whole.length ? left / length : 1,
                     whole.group + (at - whole.first) / whole.length});
  }
  return parts;
}

std::int64_t Grouping::most_groups_in(std::int64_t count) const {
  constexpr std::size_t samples = 256;
  const std::vector<Series>& all = table_->series;
  std::int64_t most = 1;
  // The indices that meet most runs start or end just inside a series.
  for (std::size_t i = 0; i < all.size(); i += all.size() / samples + 1) {
    const Series& series = all[i];
    for (const std::int64_t start :
         {series.first + series.length - 1, series.past() - series.length + 1 - count}) {
      const std::int64_t first = std::clamp<std::int64_t>(start, 0, extent_ - count);
      most = std::max(most, run_at(first + count - 1) - run_at(first) + 1);
    }
  }
  return std::min(most, group_count_);
}

double Grouping::series_per_index() const {
  return double(table_->series.size()) / double(std::max<std::int64_t>(extent_, 1));
}

}  // namespace nxa
