#include "group/coordinates.hpp"

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <sstream>

#include "attributes/attributes.hpp"
#include "base/names.hpp"
#include "group/each.hpp"
#include "nxa/error.hpp"
#include "ops/labels.hpp"
#include "ops/meaning.hpp"
#include "ops/text.hpp"

namespace nxa {
namespace {

using Role = ops::Coordinate::Role;

struct Found {
  std::string path;
  std::optional<Variable> variable;  ///< Nothing if it cannot be read.
};

/// Bounds need no units of their own.
Variable as_bounds_of(const Variable& bounds, const Variable& coordinate) {
  ops::Implied implied = ops::implied_of(bounds);
  implied.units = text_of(coordinate.attributes(), "units");
  implied.calendar = text_of(coordinate.attributes(), "calendar");
  return ops::with_implied(bounds, std::move(implied));
}

class CoordinateSearch {
 public:
  CoordinateSearch(const Variable& variable, const std::string& full_name, const FindVariable& find,
                   std::uint64_t input)
      : variable_(variable),
        full_name_(full_name),
        find_(find),
        input_(input),
        labels_(ops::copy_of_labels(variable)) {}

  Variable run() && {
    for (int axis = 0; axis < variable_.values().rank(); ++axis) add_those_of(axis);
    const Variable noted = follow_references(variable_, full_name_, /*is_own=*/true);
    return labels_.coordinates.empty() ? noted
                                       : Variable(ops::with_labels(noted, std::move(labels_)));
  }

 private:
  [[nodiscard]] std::optional<Found> look_up(const std::string& name,
                                             const std::string& user) const {
    for (std::string& path : places_of(name, user)) {
      try {
        if (std::optional<Variable> variable = find_(path))
          return Found{std::move(path), std::move(variable)};
      } catch (const Damage&) {
        throw;
      } catch (const Error&) {
        return Found{std::move(path)};
      }
    }
    return std::nullopt;
  }

  void add_those_of(int axis) {
    const ops::Axis own = labels_.axes[axis];
    for (const std::string& scale : own.scales) {
      const std::optional<Found> found = look_up("/" + scale, "");
      if (!found || !found->variable || found->variable->values().shape() != Dims{extent(axis)})
        continue;
      add(*found, {axis}, Role::axis);
    }
    const std::optional<Found> found =
        own.name.empty() ? std::nullopt : look_up(own.name, full_name_);
    if (!found || !found->variable || !labels_own_axis(own.name, *found->variable)) return;
    const Dims& shape = found->variable->values().shape();
    ops::AxisMap axes{axis};
    axes.resize(shape.size());
    if (shape[0] == extent(axis)) add(*found, axes, Role::axis);
  }

  /// Adds the arrays that the attributes of `user` name, and notes there which words those are.
  Variable follow_references(const Variable& user, const std::string& path, bool is_own) {
    ops::Implied implied = ops::implied_of(user);
    for (const std::string_view attribute : referring_attributes) {
      const std::vector<std::string> words = words_of(user.attributes(), attribute);
      for (const std::string& word : words) {
        std::optional<Found> found = look_up(without_colon(word), path);
        if (found || implied.netcdf) implied.references.push_back(without_colon(word));
        const Role role = role_of(attribute, words.size() == 1 || word.ends_with(':'));
        if (!found || !found->variable || (!is_own && role != Role::bounds)) continue;
        if (role == Role::bounds) found->variable = as_bounds_of(*found->variable, user);
        if (const auto axes = axes_of(*found->variable, role)) add(*found, *axes, role);
      }
    }
    return implied.references.empty() ? user
                                      : Variable(ops::with_implied(user, std::move(implied)));
  }

  static Role role_of(std::string_view attribute, bool is_head) {
    if (attribute == "coordinates") return Role::auxiliary;
    if (attribute == "grid_mapping") return is_head ? Role::grid_mapping : Role::auxiliary;
    return Role::bounds;
  }

  void add(const Found& found, const ops::AxisMap& axes, Role role) {
    if (found.path == full_name_ ||
        std::ranges::count(labels_.coordinates, found.path, &ops::Coordinate::path) > 0)
      return;
    std::vector<ops::Axis> own_axes = ops::copy_of_labels(*found.variable).axes;
    for (std::size_t own = 0; own < axes.size(); ++own) {
      if (axes[own]) own_axes[own].name = labels_.axes[*axes[own]].name;
    }
    const std::size_t number = labels_.coordinates.size();
    labels_.coordinates.push_back(
        {found.path, ops::with_labels(*found.variable, {own_axes}), axes, role, input_});
    if (role == Role::bounds) return;
    const Variable noted =
        follow_references(Expr(labels_.coordinates[number].values), found.path, /*is_own=*/false);
    labels_.coordinates[number].values = noted;
  }

  [[nodiscard]] std::int64_t extent(int axis) const { return variable_.values().shape()[axis]; }

  /// An axis without a name is told by its extent, if no other has the same.
  [[nodiscard]] std::optional<int> axis_like(const std::string& name, std::int64_t length) const {
    std::optional<int> found;
    for (int axis = 0; axis < std::ssize(labels_.axes); ++axis) {
      if (labels_.axes[axis].name != name || extent(axis) != length) continue;
      if (found) return std::nullopt;
      found = axis;
    }
    return found;
  }

  /// Nothing unless the variable has all its axes, but for that of corners or characters.
  [[nodiscard]] std::optional<ops::AxisMap> axes_of(const Expr& coordinate, Role role) const {
    const std::vector<std::string> names = coordinate.axis_names();
    const bool is_congruent = names == variable_.values().axis_names() &&
                              coordinate.shape() == variable_.values().shape();
    ops::AxisMap axes;
    for (int own = 0; own < coordinate.rank(); ++own) {
      const bool is_its_own =
          role == Role::grid_mapping || (role == Role::bounds && own + 1 == coordinate.rank());
      axes.push_back(is_its_own     ? std::nullopt
                     : is_congruent ? own
                                    : axis_like(names[own], coordinate.shape()[own]));
      const bool spells = ops::is_characters(coordinate) && own + 1 == coordinate.rank();
      if (!is_its_own && !spells && !axes.back()) return std::nullopt;
    }
    return axes;
  }

  const Variable& variable_;
  const std::string& full_name_;
  const FindVariable& find_;
  std::uint64_t input_;
  ops::Labels labels_;
};

bool may_have_coordinates(const Variable& variable) {
  return ops::labels_of(variable) || !variable.attributes().empty();
}

/// The names of its members that are indices.
std::vector<std::string_view> indices_in(const Attributes& subgroup) {
  if (text_of(subgroup, "encoding-type") == "categorical") return {"codes"};
  if (find_attribute(subgroup, "MATLAB_sparse") != nullptr) return {"ir", "jc"};
  return {};
}

}  // namespace

FindVariable members_or(const Group& group, FindVariable outside) {
  return [&group,
          outside = std::move(outside)](const std::string& full_name) -> std::optional<Variable> {
    if (!is_within(full_name, group.name)) return outside ? outside(full_name) : std::nullopt;
    const std::string name = name_below(full_name, group.name);
    if (const auto found = group.variables.find(name); found != group.variables.end())
      return found->second;
    if (const auto found = group.carried.find(name); found != group.carried.end()) {
      fail_unreadable(group.label(name), found->second);
    }
    return std::nullopt;
  };
}

std::vector<std::string> words_of(const Attributes& attributes, std::string_view name) {
  const std::string text = text_of(attributes, name);
  if (text.empty()) return {};
  std::istringstream words(text);
  return {std::istream_iterator<std::string>(words), {}};
}

std::vector<std::string> bounds_of(const Variable& coordinate) {
  std::vector<std::string> names = words_of(coordinate.attributes(), "bounds");
  return names.empty() ? words_of(coordinate.attributes(), "climatology") : names;
}

std::string without_colon(std::string word) {
  if (word.ends_with(':')) word.pop_back();
  return word;
}

std::vector<std::string> places_of(const std::string& name, std::string user) {
  std::vector<std::string> places;
  do {
    user = parent_name(user);
    const std::filesystem::path path = std::filesystem::path("/" + user) / name;
    if (std::string place = clean_name(path.lexically_normal().native()); !place.empty())
      places.push_back(std::move(place));
  } while (!user.empty() && name.find('/') == name.npos);
  return places;
}

std::string reference_to(const std::string& name, const std::string& user) {
  return is_within(parent_name(user), parent_name(name)) ? last_part(name) : "/" + name;
}

Variable with_coordinates(const Variable& variable, const std::string& full_name,
                          const FindVariable& find, std::uint64_t input) {
  if (!may_have_coordinates(variable)) return variable;
  return CoordinateSearch(variable, full_name, find, input).run();
}

void attach_coordinates(Group& group, const FindVariable& outside) {
  const FindVariable find = members_or(group, outside);
  const std::uint64_t input = ops::new_input_number();
  for (const auto& [name, variable] : group.variables) {
    for (const std::string& word : bounds_of(variable)) {
      const auto bounds = group.variables.find(join_names(parent_name(name), word));
      if (bounds != group.variables.end()) bounds->second = as_bounds_of(bounds->second, variable);
    }
  }
  change_each(group, {[](const std::string& /*name*/, const Variable& variable) {
                        return may_have_coordinates(variable);
                      },
                      [&](const std::string& name, const Variable& variable) {
                        return with_coordinates(variable, group.full_name(name), find, input);
                      }});
}

bool labels_own_axis(std::string_view name, const Expr& values) {
  const ops::LabelsPtr& labels = ops::labels_of(values);
  const bool has_one_axis =
      values.rank() == 1 || (values.rank() == 2 && ops::is_characters(values));
  return labels && has_one_axis && !name.empty() && labels->axes[0].name == last_part(name);
}

std::set<std::string> Group::coordinate_names() const {
  std::set<std::string> names;
  if (is_array()) return names;
  const auto add = [&](const std::string& path) {
    if (is_within(path, name) && variables.contains(name_below(path, name)))
      names.insert(name_below(path, name));
  };
  for (const std::string& word : words_of(attributes, "coordinates")) add(full_name(word));
  for (const auto& [member, variable] : variables) {
    const ops::LabelsPtr& labels = ops::labels_of(variable);
    if (!labels) continue;
    if (labels_own_axis(member, variable)) names.insert(member);
    for (const ops::Coordinate& coordinate : labels->coordinates) add(coordinate.path);
  }
  return names;
}

std::set<std::string> index_names(const Group& group) {
  std::set<std::string> names;
  const auto add = [&](const std::string& subgroup, const Attributes& attributes) {
    for (const std::string_view member : indices_in(attributes))
      names.insert(join_names(subgroup, member));
  };
  add("", group.attributes);
  for (const auto& [name, attributes] : group.subgroups) add(name, attributes);

  // Other writers, and AnnData before 0.8, tell them by their neighbours alone.
  const auto has = [&](const std::string& name) {
    return group.variables.contains(name) || group.carried.contains(name);
  };
  for (const auto& [name, variable] : group.variables) {
    if (kind_of(variable.values().dtype()) != Kind::integer || is_text(variable)) continue;
    const std::string parent = parent_name(name);
    const std::string own = last_part(name);
    const bool is_sparse = (own == "indices" || own == "indptr") &&
                           has(join_names(parent, "indptr")) && has(join_names(parent, "data"));
    if (is_sparse || has(join_names(parent, "__categories/" + own))) names.insert(name);
  }
  return names;
}

}  // namespace nxa
