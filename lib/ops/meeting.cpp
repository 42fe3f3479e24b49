#include "ops/meeting.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "nxa/ops.hpp"
#include "ops/agreement.hpp"
#include "ops/state.hpp"

namespace nxa::ops {
namespace {

using Names = std::vector<std::string>;

bool has_labels(const Expr& operand) { return labels_of(operand) != nullptr; }

/// Whether each axis has a name of its own.
bool is_fully_named(const Expr& operand) {
  const Names names = operand.axis_names();
  const std::set<std::string> distinct(names.begin(), names.end());
  return distinct.size() == names.size() && !distinct.contains("");
}

bool lacks_any(const Names& names, const Names& wanted) {
  return std::ranges::any_of(wanted,
                             [&](auto& name) { return std::ranges::count(names, name) == 0; });
}

bool fit_by_position(const Dims& a, const Dims& b) {
  for (int back = 1; back <= std::min(a.size(), b.size()); ++back) {
    const std::int64_t of_a = a[a.size() - back];
    const std::int64_t of_b = b[b.size() - back];
    if (of_a != of_b && of_a != 1 && of_b != 1) return false;
  }
  return true;
}

void refuse_two_readings(std::string_view operation, const Expr& a, const Expr& b) {
  const Names of_a = a.axis_names();
  const Names of_b = b.axis_names();
  const bool is_reordered = a.shape() == b.shape() && of_a != of_b && !lacks_any(of_a, of_b);
  const bool is_renamed =
      lacks_any(of_a, of_b) && lacks_any(of_b, of_a) && fit_by_position(a.shape(), b.shape());
  if (!is_reordered && !is_renamed) return;
  fail(
      "{}: the axes ({}) and ({}) meet in one way by name, and in another by position; say which "
      "with permute, rename or bare",
      operation, fmt::join(of_a, ", "), fmt::join(of_b, ", "));
}

/// With its axes in the order of `names`, and one of extent 1 for each later name that it lacks.
Expr in_order(const Expr& operand, const Names& names) {
  const Names own = operand.axis_names();
  Dims order;
  Dims added;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(own, name);
    if (found != own.end()) {
      order.push_back(found - own.begin());
    } else if (!order.empty()) {
      added.push_back(order.size() + added.size());
    }
  }
  const Expr permuted = std::ranges::is_sorted(order) ? operand : permute(operand, order);
  return added.empty() ? permuted : unsqueeze(permuted, added);
}

/// Takes what `labels` lacks from `others`, which are of the same axes, of these extents.
void unite(Labels& labels, const Labels& others, const Dims& shape) {
  Dims foreign;
  for (int axis = 0; axis < shape.size(); ++axis) {
    Axis& own = labels.axes[axis];
    const Axis& other = others.axes[axis];
    if (own.name.empty()) {
      if (!own.unlimited || !other.name.empty()) own = other;
    } else if (!other.name.empty() && other.name != own.name) {
      if (shape[axis] == 1) {
        foreign.push_back(axis);
        continue;
      }
      fail(
          "the axes '{}' and '{}' are in the same place; put them in order with permute, or change "
          "a name with rename or bare",
          own.name, other.name);
    }
  }
  const auto known = std::make_shared<const Labels>(labels);
  const LabelsPtr rest = renewed(std::make_shared<const Labels>(others), foreign);
  for (const Coordinate& other : rest->coordinates) {
    const Coordinate* own = find_coordinate(known, other);
    if (own == nullptr) {
      labels.coordinates.push_back(other);
    } else if (own->input != other.input && own->axes == other.axes && !own->is_scalar()) {
      require_same_labels(last_part(own->path), own->values, other.values);
    }
  }
}

/// The axes whose name another has too.
Dims repeated_axes(const std::vector<Axis>& axes) {
  Dims repeated;
  for (int axis = 0; axis < std::ssize(axes); ++axis) {
    const std::string& name = axes[axis].name;
    if (!name.empty() && std::ranges::count(axes, name, &Axis::name) > 1) repeated.push_back(axis);
  }
  return repeated;
}

/// Each array's coordinate that is like `first`; nothing unless all have one, along the same axes.
std::vector<Expr> parts_of(const Coordinate& first, std::span<const Expr> arrays) {
  std::vector<Expr> parts;
  for (const Expr& array : arrays) {
    const Coordinate* part = find_coordinate(labels_of(array), first);
    if (part == nullptr || part->axes != first.axes) return {};
    parts.push_back(part->values);
  }
  return parts;
}

/// A scalar stays if all arrays have the same, and else labels `axis`.
void join_scalar(Labels& result, Coordinate scalar, std::span<const Expr> arrays, int axis) {
  const std::vector<Expr> parts = parts_of(scalar, arrays);
  const auto differs = [&](const Expr& part) {
    return label_difference(parts[0], part).has_value();
  };
  if (scalar.role != Coordinate::Role::grid_mapping && std::ranges::any_of(parts, differs)) {
    std::vector<Expr> spread;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      Dims shape = parts[i].shape();
      shape.insert(0, arrays[i].shape()[axis]);
      spread.push_back(broadcast(parts[i], shape));
    }
    scalar.values = cat(spread);
    if (scalar.role == Coordinate::Role::axis && !result.axes[axis].name.empty())
      scalar.role = Coordinate::Role::auxiliary;
    scalar.axes.insert(scalar.axes.begin(), axis);
  } else if (parts.empty()) {
    return;
  }
  result.coordinates.push_back(std::move(scalar));
}

}  // namespace

std::vector<Expr> aligned(std::string_view operation, std::vector<Expr> operands) {
  if (std::ranges::count_if(operands, has_labels) < 2 ||
      !std::ranges::all_of(operands, is_fully_named)) {
    return operands;
  }
  Names names;
  for (auto operand = operands.begin(); operand != operands.end(); ++operand) {
    for (auto other = operands.begin(); other != operand; ++other) {
      refuse_two_readings(operation, *other, *operand);
    }
    for (const std::string& name : operand->axis_names()) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
  for (Expr& operand : operands) operand = in_order(operand, names);
  return operands;
}

LabelsPtr met_labels(std::span<const Expr> operands, const Dims& shape) {
  LabelsPtr result;
  for (const Expr& operand : operands) {
    LabelsPtr own = labels_of(operand);
    if (operand.shape() != shape) own = labels_after(own, operand.shape(), Broadcast{shape});
    if (!own || own == result) continue;
    if (result) {
      Labels united = *result;
      unite(united, *own, shape);
      const Dims repeated =
          repeated_axes(result->axes).empty() ? repeated_axes(united.axes) : Dims();
      own = renewed(std::make_shared<const Labels>(std::move(united)), repeated);
    }
    result = std::move(own);
  }
  return result;
}

LabelsPtr joined_labels(std::span<const Expr> arrays, int axis) {
  if (std::ranges::none_of(arrays, has_labels)) return nullptr;
  Dims shape = arrays[0].shape();
  shape[axis] = 0;  // Its names must be the same, whatever its extents.
  Labels result{std::vector<Axis>(shape.size())};
  for (const Expr& array : arrays) {
    if (const LabelsPtr others = selected(labels_of(array), axis)) unite(result, *others, shape);
  }
  std::erase_if(result.coordinates, [](const Coordinate& each) { return each.is_scalar(); });

  for (Coordinate coordinate : copy_of_labels(arrays[0]).coordinates) {
    if (coordinate.is_scalar()) join_scalar(result, coordinate, arrays, axis);
    const std::optional<int> own = place_of(coordinate.axes, axis);
    const std::vector<Expr> parts = own ? parts_of(coordinate, arrays) : std::vector<Expr>();
    if (parts.empty()) continue;
    coordinate.values = cat(parts, *own);
    result.coordinates.push_back(std::move(coordinate));
  }
  // Scalars that were stacked name the new axis, as "time" does for a series of maps.
  const auto labels_it = [&](const Coordinate& each) { return each.axes == AxisMap{axis}; };
  const auto first = std::ranges::find_if(result.coordinates, labels_it);
  if (first != result.coordinates.end()) {
    const std::string& name = result.axes[axis].name;
    if (name.empty()) first->role = Coordinate::Role::axis;
    rename_axis(result, axis, name.empty() ? last_part(first->path) : std::string(name));
  }
  return std::make_shared<const Labels>(std::move(result));
}

const Coordinate* find_coordinate(const LabelsPtr& labels, const Coordinate& like) {
  if (!labels) return nullptr;
  const auto found = std::ranges::find(labels->coordinates, last_part(like.path),
                                       [](const Coordinate& each) { return last_part(each.path); });
  return found == labels->coordinates.end() ? nullptr : &*found;
}

}  // namespace nxa::ops
