#include "group/tabulation.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "base/brief_list.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "engine/visit.hpp"
#include "group/coordinates.hpp"
#include "group/each.hpp"
#include "nxa/ops.hpp"
#include "ops/agreement.hpp"
#include "ops/label_values.hpp"
#include "ops/state.hpp"
#include "ops/text.hpp"

namespace nxa {
namespace {

/// An array, and the table's axis that each of its own is.
struct Field {
  std::string title;
  Expr values;
  Dims axes;
  bool is_disputed = false;  ///< For a scalar coordinate: whether it has several values.
};

bool has_time_of_day(const Expr& times, const TimeUnits& units, const Options& options) {
  std::atomic<bool> found = false;
  const auto visit = [&](const Box& /*box*/, const ConstBlock& block, const WaitForTurn& /*wait*/) {
    for (std::int64_t i = 0, count = block.size(); i < count && !found; ++i) {
      double time = 0;
      std::memcpy(&time, block.data + i * sizeof time, sizeof time);
      const std::optional<DateTime> instant = date_time_of(time, units);
      if (instant && instant->second != 0) found = true;
    }
  };
  visit_blocks(node_of(cast(times, Dtype::float64)), visit, options);
  return found;
}

class Tabulator {
 public:
  /// `rank` is the highest of all the arrays.
  explicit Tabulator(int rank) : rank_(rank) {}

  /// Returns the table's axes that the array has.
  Dims add_axes(const Expr& values) {
    Dims axes;
    for (std::string name : values.axis_names()) {
      const std::int64_t extent = values.shape()[axes.size()];
      if (name.empty() || std::ranges::count(axes, axis_named(name)) > 0) {
        name = fmt::format("axis{}", rank_ - values.rank() + axes.size());
      }
      const int axis = axis_named(name);
      if (axis == shape_.size()) {
        names_.push_back(name);
        shape_.push_back(extent);
      }
      if (shape_[axis] == 1) shape_[axis] = extent;
      if (extent != 1 && extent != shape_[axis]) {
        fail("it cannot share a table with an array whose '{}' has {} elements, not {}", name,
             shape_[axis], extent);
      }
      axes.push_back(axis);
    }
    return axes;
  }

  void add_data(const std::string& title, Expr values) {
    if (ops::is_characters(values) && !values.axis_names().back().empty() &&
        axis_named(values.axis_names().back()) == shape_.size()) {
      std::vector<std::string> names = values.axis_names();
      names.pop_back();
      values = name_axes(ops::spelled_out(values), names);
    }
    const Dims axes = add_axes(values);
    if (labels_own_axis(title, values)) return add_coordinate({last_part(title), values, axes});
    data_.push_back({title, values, axes});
    for (const ops::Coordinate& each : ops::copy_of_labels(values).coordinates) {
      using enum ops::Coordinate::Role;
      if (each.role == bounds || each.role == grid_mapping) continue;
      Field field{last_part(each.path), each.values};
      for (const std::optional<int> own : each.axes) {
        if (own) field.axes.push_back(axes[*own]);
      }
      if (field.axes.size() < each.values.rank()) field.values = ops::spelled_out(each.values);
      add_coordinate(std::move(field));
    }
  }

  [[nodiscard]] Tabulation finish(const Options& options) && {
    Tabulation table;
    const auto add_labels = [&](const Field& field) {
      Tabulation::Column& column = table.columns.emplace_back(column_of(field));
      column.time_units = ops::time_units_of(field.values);
      column.has_time_of_day =
          column.time_units && has_time_of_day(field.values, *column.time_units, options);
    };
    for (int axis = 0; axis < shape_.size(); ++axis) {
      const auto own = std::ranges::find(coordinates_, names_[axis], &Field::title);
      if (own == coordinates_.end() || own->axes != Dims{axis}) {
        add_labels({names_[axis], arange(0, shape_[axis]), {axis}});
        continue;
      }
      add_labels(*own);
      coordinates_.erase(own);
    }
    for (const Field& field : coordinates_) {
      if (!field.is_disputed) add_labels(field);
    }
    std::ranges::sort(data_, {}, &Field::title);
    for (const Field& field : data_) table.columns.push_back(column_of(field));
    return table;
  }

 private:
  [[nodiscard]] int axis_named(const std::string& name) const {
    return int(std::ranges::find(names_, name) - names_.begin());
  }

  void add_coordinate(Field field) {
    const auto known = std::ranges::find(coordinates_, field.title, &Field::title);
    if (known == coordinates_.end()) return coordinates_.push_back(std::move(field));
    if (node_of(known->values) == node_of(field.values)) return;
    // One that labels a whole array says nothing of the others' rows.
    if (field.axes.empty() && known->axes.empty()) {
      if (ops::label_difference(known->values, field.values)) known->is_disputed = true;
    } else if (known->axes.empty()) {
      *known = std::move(field);
    } else if (!field.axes.empty()) {
      ops::require_same_labels(field.title, known->values, field.values);
    }
  }

  [[nodiscard]] Expr spread(const Expr& values, const Dims& axes) const {
    Dims order;
    Dims absent;
    for (int axis = 0; axis < shape_.size(); ++axis) {
      const auto* own = std::ranges::find(axes, axis);
      own != axes.end() ? order.push_back(own - axes.begin()) : absent.push_back(axis);
    }
    return broadcast(unsqueeze(permute(ops::plain_numbers(values), order), absent), shape_);
  }

  [[nodiscard]] Tabulation::Column column_of(const Field& field) const {
    Tabulation::Column column{field.title, spread(field.values, field.axes)};
    if (const Text* text = ops::text_in(field.values)) column.lexicon = text->lexicon;
    if (kind_of(field.values.dtype()) >= Kind::floating) return column;
    if (const std::optional<Expr> missing = ops::missing_of(field.values)) {
      column.missing = spread(*missing, field.axes);
    }
    return column;
  }

  int rank_;
  std::vector<std::string> names_;
  Dims shape_;
  std::vector<Field> coordinates_;
  std::vector<Field> data_;
};

}  // namespace

Tabulation tabulated(const Group& group, const Options& options) {
  require_readable(group);
  const std::set<std::string> coordinates = group.coordinate_names();
  std::vector<std::string> data;
  for (const auto& [name, variable] : group.variables) {
    if (!coordinates.contains(name)) data.push_back(name);
  }
  if (data.empty()) fail("a table needs a data array, and there is none");

  // The array with the most axes sets their order, so that it is read as it lies.
  const auto rank_of = [&](const std::string& name) {
    const Expr& values = group.variables.at(name);
    return values.rank() - (ops::is_characters(values) ? 1 : 0);
  };
  std::ranges::stable_sort(data, std::greater(), rank_of);
  Tabulator tabulator(group.variables.at(data[0]).values().rank());
  for (const std::string& name : data) {
    const std::string& title = name.empty() ? group.name : name;
    try {
      tabulator.add_data(title.empty() ? "data" : title, group.variables.at(name));
    } catch (const Error&) {
      rethrow_in(group.label(name));
    }
  }
  BriefList unread;
  for (const auto& [name, object] : group.carried) unread.add(fmt::format("'{}'", name));
  if (!unread.empty()) {
    warn_of(options)(
        fmt::format("the table leaves out {}, which nxa does not read", unread.text()));
  }
  return std::move(tabulator).finish(options);
}

}  // namespace nxa
