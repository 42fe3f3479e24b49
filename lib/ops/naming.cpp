// The operations that change only what is known of an array.
#include <fmt/ranges.h>

#include <algorithm>

#include "attributes/attributes.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "nxa/ops.hpp"
#include "ops/state.hpp"
#include "ops/text.hpp"

namespace nxa {

namespace {

/// Null if there is none.
const ops::Coordinate* coordinate_named(const Expr& a, std::string_view name) {
  return ops::find_coordinate(ops::labels_of(a), {.path = std::string(name), .values = 0});
}

/// Where each axis of a new coordinate lies in `a`.
ops::AxisMap axes_in(const Expr& a, const std::string& name, const Expr& values) {
  const std::vector<std::string> names = a.axis_names();
  std::vector<std::string> own = values.axis_names();
  if (own == std::vector<std::string>{""} && std::ranges::count(names, name) > 0) own = {name};

  ops::AxisMap axes;
  for (int k = 0; k < values.rank(); ++k) {
    if (own[k].empty())
      fail("the coordinate '{}' needs names for its axes; give them with axes(...)", name);
    const auto axis = int(axis_named(a, own[k]));
    if (values.shape()[k] != a.shape()[axis]) {
      fail("the coordinate '{}' has {} labels, but the axis '{}' has extent {}", name,
           values.shape()[k], own[k], a.shape()[axis]);
    }
    axes.emplace_back(axis);
  }
  return axes;
}

}  // namespace

void ops::fail_without_axis(std::string_view name, const std::vector<std::string>& names) {
  std::vector<std::string_view> known;
  for (const std::string& each : names) {
    if (!each.empty() && std::ranges::count(known, each) == 0) known.emplace_back(each);
  }
  if (known.empty()) fail("there is no axis '{}', as the axes have no names; give a number", name);
  fail("there is no axis '{}', only {}{}", name, fmt::join(known, ", "), suggestion(name, known));
}

std::int64_t axis_named(const Expr& a, std::string_view name) {
  const std::vector<std::string> names = a.axis_names();
  const auto count = name.empty() ? 0 : std::ranges::count(names, name);
  if (count == 0) ops::fail_without_axis(name, names);
  if (count > 1) fail("{} axes are named '{}'; give a number", count, name);
  return std::ranges::find(names, name) - names.begin();
}

std::vector<Subscript> by_name(const Expr& a, const std::map<std::string, Subscript>& subscripts) {
  std::vector<Subscript> all(a.rank(), Range{});
  for (const auto& [name, subscript] : subscripts) {
    if (!std::holds_alternative<std::int64_t>(subscript) &&
        !std::holds_alternative<Range>(subscript)) {
      fail("subscript: the axis '{}' takes an index or a range", name);
    }
    all[axis_named(a, name)] = subscript;
  }
  return all;
}

Expr coordinate(const Expr& a, std::string_view name) {
  const ops::Coordinate* found = coordinate_named(a, name);
  if (found == nullptr) fail("there is no coordinate '{}'", name);
  ops::Labels labels = *ops::rearranged(ops::labels_of(a), found->axes);
  labels.axes = ops::copy_of_labels(found->values).axes;
  std::erase_if(labels.coordinates, [](const ops::Coordinate& each) {
    return each.role == ops::Coordinate::Role::grid_mapping;
  });
  return ops::with_meaning(ops::with_labels(found->values, std::move(labels)),
                           [&](ops::Meaning& meaning) { meaning.name = found->path; });
}

Expr with_coordinate(const Expr& a, const std::string& name, const std::optional<Expr>& values) {
  ops::Labels labels = ops::copy_of_labels(a);
  ops::Coordinate fresh{.path = name,
                        .values = 0,
                        .role = ops::Coordinate::Role::auxiliary,
                        .input = ops::new_input_number()};
  if (const ops::Coordinate* old = coordinate_named(a, name)) {
    fresh.path = old->path;
    const std::string bounds = text_of(Variable(old->values).attributes(), "bounds");
    std::erase_if(labels.coordinates, [&](const ops::Coordinate& each) {
      return each.path == fresh.path || last_part(each.path) == bounds;
    });
  }
  if (!values) return ops::with_labels(a, std::move(labels));

  fresh.axes = axes_in(a, name, *values);
  ops::Labels own;
  for (const std::optional<int> axis : fresh.axes) own.axes.push_back(labels.axes[*axis]);
  if (own.axes.size() == 1 && own.axes[0].name == name) fresh.role = ops::Coordinate::Role::axis;
  fresh.values = ops::with_labels(ops::strong(*values), std::move(own));
  labels.coordinates.push_back(std::move(fresh));
  return ops::with_labels(a, std::move(labels));
}

Expr bare(const Expr& a) {
  if (const Text* text = ops::text_in(a))
    return ops::with_meaning(ops::plain_numbers(a),
                             [&](ops::Meaning& meaning) { meaning.text = *text; });
  return ops::labels_of(a) || ops::meaning_of(a) ? ops::with_notes(a, {}) : ops::strong(a);
}

Expr name_axes(const Expr& a, const std::vector<std::string>& names) {
  if (std::ssize(names) != a.rank()) {
    fail("axes: got {} names, but shape {} needs {}", names.size(), a.shape(), a.rank());
  }
  ops::Labels labels = ops::copy_of_labels(a);
  for (int axis = 0; axis < a.rank(); ++axis) {
    const std::string& name = names[axis];
    if (name == labels.axes[axis].name) continue;
    if (name.find('/') != name.npos) fail("an axis cannot be named '{}'", name);
    if (std::ranges::count(names, name) > 1) fail("two axes would be named '{}'", name);
    for (ops::Coordinate& coordinate : labels.coordinates) {
      if (coordinate.axes == ops::AxisMap{axis} &&
          last_part(coordinate.path) == labels.axes[axis].name) {
        coordinate.path = join_names(parent_name(coordinate.path), name);
      }
    }
    ops::rename_axis(labels, axis, name);
  }
  return ops::with_labels(a, std::move(labels));
}

Expr rename(const Expr& a, const std::map<std::string, std::string>& names) {
  std::vector<std::string> axes = a.axis_names();
  ops::Labels labels = ops::copy_of_labels(a);
  for (const auto& [from, to] : names) {
    if (std::ranges::count(axes, from) > 0) continue;
    const ops::Coordinate* found = coordinate_named(a, from);
    if (found == nullptr) ops::fail_without_axis(from, axes);
    labels.coordinates[found - ops::labels_of(a)->coordinates.data()].path =
        join_names(parent_name(found->path), to);
  }
  for (std::string& name : axes) {
    if (names.contains(name)) name = names.at(name);
  }
  return name_axes(ops::with_labels(a, std::move(labels)), axes);
}

}  // namespace nxa
