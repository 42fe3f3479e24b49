#include "group/coordinates.hpp"

#include <algorithm>
#include <filesystem>
#include <sstream>
#include <utility>
#include <vector>

#include "attributes/attributes.hpp"
#include "base/names.hpp"
#include "group/each.hpp"
#include "ops/labels.hpp"

namespace nxa {
namespace {

/// The words of an attribute. In "crs: x y", a grid mapping's name ends in a colon.
std::vector<std::string> names_in(const Variable& variable, std::string_view attribute) {
  std::vector<std::string> names;
  std::istringstream words(text_of(variable.attributes(), attribute));
  for (std::string word; words >> word; names.push_back(word)) {
    if (word.ends_with(':')) word.pop_back();
  }
  return names;
}

class CoordinateSearch {
 public:
  CoordinateSearch(const Variable& variable, const std::string& full_name, const FindVariable& find)
      : variable_(variable),
        full_name_(full_name),
        find_(find),
        labels_(ops::copy_of_labels(variable)) {}

  Variable run() && {
    for (const std::string& axis : variable_.values().axis_names()) {
      if (!axis.empty()) add(axis, full_name_, Role::axis);
    }
    for (const std::string_view attribute : {"coordinates", "grid_mapping"}) {
      for (const std::string& name : names_in(variable_, attribute)) {
        add(name, full_name_, Role::auxiliary);
      }
    }
    if (labels_.coordinates.empty()) return variable_;
    return ops::with_labels(variable_, std::move(labels_));
  }

 private:
  enum class Role { axis, auxiliary, bounds };

  /// `name` is a path, or is looked for from the group of `user` upwards.
  void add(const std::string& name, std::string user, Role role) {
    do {
      user = parent_name(user);
      const std::string path =
          clean_name((std::filesystem::path("/" + user) / name).lexically_normal().native());
      if (path == full_name_) return;
      if (std::ranges::count(labels_.coordinates, path, &ops::Coordinate::path) > 0) return;
      const std::optional<Variable> found = find_(path);
      if (!found) continue;
      if (role == Role::axis && found->values().axis_names() != std::vector{name}) return;
      return add_found(path, *found, role);
    } while (!user.empty());
  }

  void add_found(const std::string& path, const Variable& found, Role role) {
    const std::optional<ops::AxisMap> axes = axes_of(found, role);
    if (!axes) return;
    labels_.coordinates.push_back(
        {path, ops::with_labels(found, {ops::copy_of_labels(found).axes}), *axes});
    if (role == Role::bounds) return;
    for (const std::string_view attribute : {"bounds", "climatology"}) {
      for (const std::string& name : names_in(found, attribute)) add(name, path, Role::bounds);
    }
  }

  /// Nothing unless the variable has all its axes, but for that of the corners of bounds.
  [[nodiscard]] std::optional<ops::AxisMap> axes_of(const Expr& coordinate, Role role) const {
    ops::AxisMap axes;
    const std::vector<std::string> names = coordinate.axis_names();
    for (int own = 0; own < coordinate.rank(); ++own) {
      const auto found = std::ranges::find(labels_.axes, names[own], &ops::Axis::name);
      const auto axis = static_cast<int>(found - labels_.axes.begin());
      if (role == Role::bounds && own + 1 == coordinate.rank()) {
        axes.emplace_back();
      } else if (!names[own].empty() && found != labels_.axes.end() &&
                 variable_.values().shape()[axis] == coordinate.shape()[own]) {
        axes.emplace_back(axis);
      } else {
        return std::nullopt;
      }
    }
    return axes;
  }

  const Variable& variable_;
  const std::string& full_name_;
  const FindVariable& find_;
  ops::Labels labels_;
};

bool may_have_coordinates(const Variable& variable) {
  return ops::labels_of(variable) || !variable.attributes().empty();
}

}  // namespace

Variable with_coordinates(const Variable& variable, const std::string& full_name,
                          const FindVariable& find) {
  if (!may_have_coordinates(variable)) return variable;
  return CoordinateSearch(variable, full_name, find).run();
}

void attach_coordinates(Group& group) {
  const FindVariable find = [&](const std::string& full_name) -> std::optional<Variable> {
    if (!is_within(full_name, group.name)) return std::nullopt;
    const auto found = group.variables.find(name_below(full_name, group.name));
    return found == group.variables.end() ? std::nullopt : std::optional(found->second);
  };
  change_each(group, {[](const std::string& /*name*/, const Variable& variable) {
                        return may_have_coordinates(variable);
                      },
                      [&](const std::string& name, const Variable& variable) {
                        return with_coordinates(variable, group.full_name(name), find);
                      }});
}

}  // namespace nxa
