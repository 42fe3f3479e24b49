#include "ops/groups.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "array/axes.hpp"
#include "attributes/numbers.hpp"
#include "base/names.hpp"
#include "engine/visit.hpp"
#include "kernels/loops.hpp"
#include "ops/agreement.hpp"
#include "ops/arguments.hpp"
#include "ops/label_values.hpp"
#include "ops/state.hpp"
#include "ops/times.hpp"

namespace nxa::ops {
namespace {

/// "axis 'time'", or "axis 0".
std::string axis_text(const Expr& a, int axis) {
  const std::string name = a.axis_names()[axis];
  return name.empty() ? fmt::format("axis {}", axis) : fmt::format("axis '{}'", name);
}

/// `values` as the labels of groups, which have no bounds, in the place of `coordinate`.
Expr relabelled(const Expr& coordinate, const Expr& values) {
  Variable result = with_notes(values, {selected(labels_of(coordinate), 0),
                                        derived_meaning({&coordinate, 1}, Effect::represents)});
  Attributes attributes = result.attributes();
  for (const char* stale : {"bounds", "climatology"}) remove_attribute(attributes, stale);
  result.set_attributes(std::move(attributes));
  return result;
}

/// The times along one of `axes`. Those that are named like their axis win over others.
Coordinate time_coordinate(std::string_view operation, std::string_view param, const Expr& a,
                           const Dims& axes) {
  const Labels labels = copy_of_labels(a);
  std::vector<Coordinate> found;
  for (const std::int64_t axis : axes) {
    const Coordinate* best = nullptr;
    for (const Coordinate& each : labels.coordinates) {
      if (each.axes != AxisMap{int(axis)} || !time_units_of(each.values)) continue;
      if (best == nullptr || last_part(each.path) == labels.axes[axis].name) best = &each;
    }
    if (best != nullptr) found.push_back(*best);
  }
  if (found.size() == 1) return found[0];
  if (!found.empty()) {
    fail_in(param, "{}: {} and {} both have times; reduce one at a time", operation,
            axis_text(a, *found[0].axes[0]), axis_text(a, *found[1].axes[0]));
  }
  std::string why = "no reduced axis has one";
  if (axes.size() == 1) {
    const std::optional<Expr> index = index_of(a, int(axes[0]));
    why = fmt::format("{} has {}", axis_text(a, int(axes[0])),
                      index ? time_units_text(*index) : "no coordinate");
  }
  fail_in(param, "{}: {} needs a coordinate with units such as \"days since 1850-01-01\", but {}",
          operation, param, why);
}

/// The axis along which `by` lies: by its name, or else the only one that fits.
int axis_along(std::string_view operation, const Expr& a, const Dims& axes, const Expr& by) {
  if (by.rank() != 1 || kind_of(by.dtype()) == Kind::complex) {
    fail_in("by", "{}: by must be real and have one axis, but is {} {}", operation, by.dtype(),
            by.shape());
  }
  const std::string name = by.axis_names()[0];
  const std::vector<std::string> names = a.axis_names();
  const bool is_named = !name.empty() && std::ranges::count(names, name) > 0;
  Dims fitting;
  for (const std::int64_t axis : axes) {
    if (a.shape()[axis] == by.size() && (!is_named || names[axis] == name)) fitting.push_back(axis);
  }
  if (fitting.size() == 1) return int(fitting[0]);
  if (fitting.empty()) {
    fail_in("by", "{}: by has {} labels{}, which fits none of the reduced axes {} of shape {}",
            operation, by.size(), is_named ? " along " + axis_text(by, 0) : "", axes, a.shape());
  }
  fail_in("by",
          "{}: the {} labels of by fit each of the axes {}; name its axis, or reduce only one",
          operation, by.size(), fitting);
}

/// Takes the group of each index in turn.
class RunList {
 public:
  void add(std::int64_t group) {
    if (group != group_) end_run();
    group_ = group;
    ++length_;
  }

  [[nodiscard]] std::vector<Grouping::Series> finish() && {
    end_run();
    return std::move(series_);
  }

 private:
  void end_run() {
    if (length_ > 0) Grouping::append(series_, std::exchange(length_, 0), group_);
  }

  std::vector<Grouping::Series> series_;
  std::int64_t group_ = 0;
  std::int64_t length_ = 0;
};

/// The dtype of 64 bits that holds each value of `dtype`.
Dtype widest_like(Dtype dtype) {
  if (kind_of(dtype) == Kind::floating) return Dtype::float64;
  return dtype == Dtype::uint64 ? dtype : Dtype::int64;
}

struct Distinct {
  Grouping grouping;
  Array labels;  ///< Increasing. A group after theirs holds the indices that have none.
};

/// `Label` is the C++ type of their widest dtype.
template <class Label>
Distinct distinct_as(const Expr& labels, const Expr& missing) {
  // At first the groups are numbered as they come, after 0 for the missing labels.
  std::map<Label, std::int64_t> known;
  RunList runs;
  const auto take_in = [&](const Box& box, const ConstBlock& values, const ConstBlock& gaps) {
    for (std::int64_t i = 0; i < box.count[0]; ++i) {
      const Label label = elements_at<Label>(values.data)[i];
      const bool is_missing = gaps.data[i] != std::byte{0};
      runs.add(is_missing ? 0 : known.try_emplace(label, known.size() + 1).first->second);
    }
  };
  const Dtype wide = widest_like(labels.dtype());
  visit_pairs(node_of(cast(labels, wide)), node_of(missing), take_in, label_reading());

  std::vector<Label> sorted;
  std::vector<std::int64_t> ranks(known.size() + 1, std::ssize(known));
  for (const auto& [label, number] : known) {
    ranks[number] = std::ssize(sorted);
    sorted.push_back(label);
  }
  std::vector<Grouping::Series> series;
  for (const Grouping::Series& each : std::move(runs).finish()) {
    for (std::int64_t run = 0; run < each.runs; ++run) {
      Grouping::append(series, each.length, ranks[each.group + run]);
    }
  }
  return {Grouping(std::move(series)),
          read_now(cast(array_of(wide, {std::ssize(sorted)}, sorted), labels.dtype()))};
}

Distinct distinct(const Expr& by) {
  const Expr labels = bare(by);
  const Dtype wide = widest_like(by.dtype());
  if (wide == Dtype::float64) return distinct_as<double>(labels, isnan(labels));
  const Expr missing = missing_of(by).value_or(zeros(by.shape(), Dtype::boolean));
  return wide == Dtype::uint64 ? distinct_as<std::uint64_t>(labels, missing)
                               : distinct_as<std::int64_t>(labels, missing);
}

/// Only coordinates of different inputs are compared, so those of no file go by their values.
std::uint64_t input_of(const LabelsPtr& labels, const Array& values) {
  if (labels && !labels->coordinates.empty()) return labels->coordinates[0].input;
  std::uint64_t hash = 0;
  for (const double value : as_doubles(values)) hash = hash * 31 + std::hash<double>()(value);
  return hash;
}

Groups groups_along(std::string_view operation, const Expr& a, int axis, const Expr& by) {
  const std::string name = Variable(by).name().empty() ? "group" : last_part(Variable(by).name());
  Labels labels = *renewed(std::make_shared<const Labels>(copy_of_labels(a)), {axis});
  if (std::ranges::count(labels.axes, name, &Axis::name) > 0) {
    fail_in("by", "{}: the groups would be a second axis named '{}'; rename the first", operation,
            name);
  }
  std::erase_if(labels.coordinates, [&](auto& each) { return last_part(each.path) == name; });
  labels.axes[axis].name = name;

  const auto [grouping, values] = distinct(by);
  const Expr coordinate = with_meaning(relabelled(by, values), [&](Meaning& meaning) {
    meaning.name = name;
    meaning.masked = false;
  });
  labels.coordinates.push_back({.path = name,
                                .values = with_labels(coordinate, {{labels.axes[axis]}}),
                                .axes = {axis},
                                .input = input_of(labels_of(a), values)});
  return {.axes = {{axis, grouping}},
          .labels = std::make_shared<const Labels>(std::move(labels)),
          .has_rest = grouping.group_count() > values.size()};
}

Groups groups_by(std::string_view operation, const Expr& a, const Dims& axes, const Expr& by) {
  const int axis = axis_along(operation, a, axes, by);
  const Expr along = unsqueeze(by, other_axes(a.rank(), {axis}));
  std::ignore = met_labels(std::array{a, along}, a.shape());  // They must agree.
  return groups_along(operation, a, axis, by);
}

Groups groups_by(std::string_view operation, const Expr& a, const Dims& axes, TimePart part) {
  const Coordinate time = time_coordinate(operation, "by", a, axes);
  return groups_along(operation, a, *time.axes[0], time_part(time.values, part));
}

[[noreturn]] void fail_order(std::string_view operation, const Coordinate& time,
                             std::int64_t index) {
  const auto texts = label_texts(subscript(time.values, {Range{index - 1, index + 1}}));
  fail_in("every",
          "{}: a period needs times that only rise or only fall, but '{}' has {} after {}, at "
          "index {}; if they come from several files, check their order",
          operation, last_part(time.path), texts[1], texts[0], index);
}

/// The periods that have times. Appends their starts to `starts`.
Grouping periods_of(std::string_view operation, const Coordinate& time, Period period,
                    std::vector<double>& starts) {
  if (time.values.size() == 0) return {0, 1};
  const Expr times = cast(bare(time.values), Dtype::float64);
  const auto at = [&](std::int64_t i) { return read_numbers(subscript(times, {i}))[0]; };
  const bool rises = times.size() > 1 && at(0) < at(1);
  const Periods periods(*time_units_of(time.values), period, at(rises ? 0 : -1));
  RunList runs;
  double before = 0;
  std::optional<std::int64_t> misplaced;
  const auto take_in = [&](const Box& box, const ConstBlock& values, const WaitForTurn& wait) {
    wait();
    for (std::int64_t i = 0; i < box.count[0] && !misplaced; ++i) {
      const double now = elements_at<double>(values.data)[i];
      const double start = periods.start_of(now);
      if (!starts.empty() && (rises ? now <= before : now >= before)) misplaced = box.start[0] + i;
      if (starts.empty() || start != starts.back()) starts.push_back(start);
      runs.add(std::ssize(starts) - 1);
      before = now;
    }
  };
  visit_blocks(node_of(times), take_in, label_reading());
  if (misplaced) fail_order(operation, time, *misplaced);
  return Grouping(std::move(runs).finish());
}

Groups groups_every(std::string_view operation, const Expr& a, const Dims& axes, Period period) {
  Coordinate time = time_coordinate(operation, "every", a, axes);
  const int axis = *time.axes[0];
  std::vector<double> starts;
  const Grouping grouping = periods_of(operation, time, period, starts);
  const Array exact = array_of(Dtype::float64, {std::ssize(starts)}, starts);
  const Array alike = read_now(cast(exact, time.values.dtype(), Overflow::saturate));
  time.values = relabelled(time.values, as_doubles(alike) == starts ? alike : exact);
  Labels labels = *selected(labels_of(a), axis);
  labels.coordinates.push_back(std::move(time));
  return {{{axis, grouping}}, std::make_shared<const Labels>(std::move(labels))};
}

/// The means of runs. That of the longitudes 179 and -179 is 180, not 0.
Expr centres_of(const Expr& coordinate, const ReduceOptions& runs) {
  Expr means = mean(coordinate, runs);
  if (!is_longitude(coordinate)) return means;
  const ReduceOptions of_present{.axes = runs.axes, .skipna = true, .every = runs.every};
  const auto spread = [&](const Expr& each) {
    return max(each, of_present) - min(each, of_present);
  };
  const Expr given = bare(cast(coordinate, means.dtype()));
  // This moves the seam from 180 to 0, or from 0 to 180.
  const Expr turned = where(given < 0, given + 360, where(given > 180, given - 360, given));
  const Expr crosses = logical_and(spread(given) > 180, spread(turned) < 180);
  return with_notes(where(crosses, mean(turned, of_present), bare(means)), means.state().notes);
}

Groups groups_every(std::string_view operation, const Expr& a, const Dims& axes,
                    std::int64_t length) {
  if (length < 1) fail_in("every", "{}: every must be at least 1, not {}", operation, length);
  Labels labels = copy_of_labels(a);
  Groups groups;
  for (const std::int64_t axis : axes) {
    groups.axes.push_back({int(axis), {a.shape()[axis], length}});
    labels.axes[axis].reindexed = labels.axes[axis].respaced = true;
  }
  if (!labels_of(a)) return groups;
  for (Coordinate coordinate : std::exchange(labels.coordinates, {})) {
    Dims own;
    for (const std::int64_t axis : axes) {
      if (const auto place = place_of(coordinate.axes, int(axis))) own.push_back(*place);
    }
    if (!own.empty()) {
      if (coordinate.role == Coordinate::Role::bounds || is_text(coordinate.values)) continue;
      const Expr means = centres_of(coordinate.values, {.axes = own, .every = length});
      coordinate.values = relabelled(means, means);
    }
    labels.coordinates.push_back(std::move(coordinate));
  }
  groups.labels = std::make_shared<const Labels>(std::move(labels));
  return groups;
}

}  // namespace

Groups groups_of(std::string_view operation, const Expr& a, const Dims& axes,
                 const ReduceOptions& options) {
  if (options.by && options.every) fail_in("every", "{}: takes by or every, not both", operation);
  const auto by = [&](const auto& what) { return groups_by(operation, a, axes, what); };
  const auto every = [&](const auto& what) { return groups_every(operation, a, axes, what); };
  if (options.by) return std::visit(by, *options.by);
  return options.every ? std::visit(every, *options.every) : Groups{.labels = labels_of(a)};
}

Expr group_numbers(const Grouping& grouping) {
  const auto look_up = [grouping](const std::byte* indices, std::byte* groups, std::int64_t count) {
    for (std::int64_t i = 0; i < count; ++i) {
      elements_at<std::int64_t>(groups)[i] =
          grouping.group_at(elements_at<std::int64_t>(indices)[i]);
    }
  };
  return computed("by", graph::apply(graph::iota({grouping.extent()}), Dtype::int64,
                                     grouping.signature(), look_up));
}

}  // namespace nxa::ops
