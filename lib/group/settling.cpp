#include "group/settling.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "attributes/attributes.hpp"
#include "base/names.hpp"
#include "nxa/error.hpp"
#include "nxa/ops.hpp"
#include "ops/agreement.hpp"
#include "ops/state.hpp"
#include "ops/text.hpp"

namespace nxa {
namespace {

using Role = ops::Coordinate::Role;

/// An axis as some of the arrays have it.
struct Variant {
  std::string name;
  std::int64_t extent = -1;  ///< That of a carried object is not known.
  std::optional<Expr> labels;
  bool has_carried_users = false;  ///< They may be its labels, and follow no change.
};

std::string numbered(const std::string& name, int number) {
  return number == 1 ? name : fmt::format("{}_{}", name, number);
}

bool are_equal(const Expr& a, const Expr& b) {
  return a.axis_names() == b.axis_names() && !ops::label_difference(a, b);
}

/// The coordinate that is named like the axis; null if there is none.
const ops::Coordinate* namesake_of(const ops::Labels& labels, int axis) {
  const auto found = std::ranges::find_if(labels.coordinates, [&](const ops::Coordinate& each) {
    return ops::labels_only(each, axis) && last_part(each.path) == labels.axes[axis].name;
  });
  return found == labels.coordinates.end() ? nullptr : &*found;
}

class Settler {
 public:
  Settler(Tenants& tenants, const Settling& how) : tenants_(tenants), how_(how) {}

  void run() {
    std::vector<std::string> names;
    for (const auto& [name, variable] : tenants_.variables) {
      if (ops::labels_of(variable) || !ops::implied_of(variable).references.empty())
        names.push_back(name);
    }
    for (const std::string& name : names) note_followers(name);
    for (const std::string& name : names) note_unchanged_axes(name);
    for (const std::string& name : names) note_axes_as_read(name);
    for (const auto& [name, object] : tenants_.carried) {
      for (const std::string& axis : object.axis_names) {
        std::vector<Variant>& known = axes_[scope_of(axis, name)];
        if (known.empty()) known.push_back({axis});
        known[0].has_carried_users = true;
      }
    }

    // One variable under several names stays one.
    std::map<const Expr::State*, std::pair<Variable, Variable>> settled;
    for (const std::string& name : names) {
      const Variable old = tenants_.variables.at(name);
      auto known = settled.find(&old.values().state());
      if (known == settled.end()) {
        const Variable fresh = with_coordinates_placed(with_axes_settled(old, name), name);
        known = settled.emplace(&old.values().state(), std::pair(old, fresh)).first;
      }
      tenants_.variables.at(name) = known->second.second;
    }
  }

 private:
  /// From the last part of a coordinate's old name to its new full name.
  using Placed = std::map<std::string, std::string>;

  [[nodiscard]] const Variable* tenant(const std::string& name) const {
    const auto found = tenants_.variables.find(name);
    return found == tenants_.variables.end() ? nullptr : &found->second;
  }

  /// An object that cannot be read takes the name all the same.
  [[nodiscard]] bool is_taken(const std::string& name) const try {
    return tenant(name) != nullptr || tenants_.carried.contains(name) ||
           (how_.existing.find && how_.existing.find(name));
  } catch (const Error&) {
    return true;
  }

  [[nodiscard]] std::optional<Variable> existing(const std::string& name) const try {
    return how_.existing.find ? how_.existing.find(name) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }

  /// The extent of the axis of this full name, if arrays that stay in the file have it.
  [[nodiscard]] std::optional<std::int64_t> existing_extent(const std::string& axis) const {
    if (!how_.existing.find) return std::nullopt;
    const auto [group, is_new] = existing_axes_.try_emplace(parent_name(axis));
    for (auto& [array, axes] :
         is_new ? how_.existing.axes_in(group->first) : decltype(how_.existing.axes_in(""))()) {
      if (tenant(array) == nullptr) group->second.merge(axes);
    }
    const auto found = group->second.find(last_part(axis));
    return found != group->second.end() ? std::optional(found->second) : std::nullopt;
  }

  /// The full name of an axis that has no coordinate with it: the nearest that is known.
  [[nodiscard]] std::string scope_of(const std::string& axis, const std::string& user) const {
    for (const std::string& place : places_of(axis, user)) {
      const Variable* found = tenant(place);
      if (tenants_.carried.contains(place) || (found != nullptr && labels_own_axis(place, *found)))
        return place;
    }
    return join_names(parent_name(user), axis);
  }

  [[nodiscard]] std::string scope_of(const ops::Labels& labels, int axis,
                                     const std::string& user) const {
    const ops::Coordinate* index = namesake_of(labels, axis);
    const auto place = index != nullptr ? how_.place(index->path, user) : std::nullopt;
    return place ? *place : scope_of(labels.axes[axis].name, user);
  }

  /// Whether it is as it was read, and no other array says otherwise.
  [[nodiscard]] bool is_unchanged(const ops::Labels& labels, int axis,
                                  const std::string& user) const {
    const std::string scope = scope_of(labels, axis, user);
    const ops::Coordinate* index = namesake_of(labels, axis);
    if (followers_.contains(user)) return true;
    const std::int64_t extent = tenant(user)->values().shape()[axis];
    if (index == nullptr) {
      const bool fits = existing_extent(scope).value_or(extent) == extent;
      return (!labels.axes[axis].reindexed && fits) ||
             (scope == user && labels_own_axis(user, *tenant(user)));
    }
    return tenant(scope) != nullptr && node_of(*tenant(scope)) == node_of(index->values);
  }

  void note_followers(const std::string& user) {
    for (const ops::Coordinate& each :
         ops::copy_of_labels(tenants_.variables.at(user)).coordinates) {
      const std::optional<std::string> name = how_.place(each.path, user);
      if (name && tenant(*name) != nullptr && node_of(*tenant(*name)) == node_of(each.values))
        followers_.insert(*name);
    }
  }

  void note_unchanged_axes(const std::string& name) {
    const Expr& values = tenants_.variables.at(name);
    const ops::Labels labels = ops::copy_of_labels(values);
    for (int axis = 0; axis < values.rank(); ++axis) {
      const std::string& axis_name = labels.axes[axis].name;
      if (axis_name.empty() || !is_unchanged(labels, axis, name)) continue;
      const std::string scope = scope_of(labels, axis, name);
      Variant variant{axis_name, values.shape()[axis]};
      if (const Variable* index = tenant(scope);
          index != nullptr && labels_own_axis(scope, *index)) {
        variant = {axis_name, index->values().shape()[0], *index};
      }
      axes_.try_emplace(scope, std::vector{std::move(variant)});
    }
  }

  /// Where the coordinates are yet to be added, those that are as they were read get their names.
  void note_axes_as_read(const std::string& name) {
    const Expr& values = tenants_.variables.at(name);
    const ops::Labels labels = ops::copy_of_labels(values);
    for (int axis = 0; axis < values.rank(); ++axis) {
      if (!labels.axes[axis].reindexed) settled_name(values, labels, axis, name);
    }
  }

  std::string settled_name(const Expr& values, const ops::Labels& labels, int axis,
                           const std::string& user) {
    const std::string& name = labels.axes[axis].name;
    if (name.empty() || is_unchanged(labels, axis, user)) return name;
    const ops::Coordinate* index = namesake_of(labels, axis);
    return variant_name(
        scope_of(labels, axis, user),
        {"", values.shape()[axis], index != nullptr ? std::optional(index->values) : std::nullopt});
  }

  /// The name of the variant that agrees with `wanted`, which is made if there is none.
  std::string variant_name(const std::string& scope, Variant wanted) {
    std::vector<Variant>& known = axes_[scope];
    for (const Variant& variant : known) {
      if (variant.extent != wanted.extent ||
          variant.labels.has_value() != wanted.labels.has_value())
        continue;
      if (wanted.labels ? !ops::label_difference(*variant.labels, *wanted.labels)
                        : !variant.has_carried_users)
        return variant.name;
    }
    for (int number = 1;; ++number) {
      const std::string name = numbered(scope, number);
      const std::optional<Variable> there = existing(name);
      // Labels are compared with those of a file that is added to once they are placed.
      const bool may_be_shared =
          number == 1 && wanted.labels && there && labels_own_axis(name, *there);
      wanted.name = last_part(name);
      const bool is_used = std::ranges::count(known, wanted.name, &Variant::name) > 0 ||
                           (number > 1 && axes_.contains(name));
      const std::optional<std::int64_t> extent = existing_extent(name);
      const bool is_free =
          !is_taken(name) && (!extent || (extent == wanted.extent && !wanted.labels));
      if (!is_used && (may_be_shared || is_free)) break;
    }
    return known.emplace_back(std::move(wanted)).name;
  }

  Variable with_axes_settled(const Variable& variable, const std::string& name) {
    const ops::Labels labels = ops::copy_of_labels(variable);
    std::vector<std::string> names = variable.values().axis_names();
    for (int axis = 0; axis < std::ssize(names); ++axis)
      names[axis] = settled_name(variable, labels, axis, name);
    return names == variable.values().axis_names() ? variable
                                                   : Variable(name_axes(variable, names));
  }

  /// The name of the array that holds these values, which is added if there is none.
  std::string place(const Variable& coordinate, const std::string& wanted, bool is_scalar) {
    for (int number = 1;; ++number) {
      std::string name = numbered(wanted, number);
      const Variable* there = tenant(name);
      if (const std::optional<Variable> old = existing(name)) {
        const bool shares_axes = old->values().axis_names() == coordinate.values().axis_names();
        if (shares_axes && !is_scalar) ops::require_same_labels(last_part(name), *old, coordinate);
        if (shares_axes && (!is_scalar || are_equal(*old, coordinate))) return name;
      } else if (there != nullptr) {
        if (node_of(*there) == node_of(coordinate) || are_equal(*there, coordinate)) return name;
      } else if (!is_taken(name) && (!axes_.contains(name) || labels_own_axis(name, coordinate))) {
        tenants_.variables.emplace(name, coordinate);
        return name;
      }
    }
  }

  Variable with_coordinates_placed(const Variable& variable, const std::string& name) {
    ops::Labels labels = ops::copy_of_labels(variable);
    Placed placed;
    std::vector<std::string> added;
    std::vector<std::string> unnamed;
    std::set<std::string>
        needless;  // Bounds of what the file has already, with or without its own.
    std::string mapping;
    bool has_moved = false;
    for (ops::Coordinate& each : labels.coordinates) {
      const std::optional<std::string> wanted = how_.place(each.path, name);
      if (!wanted || needless.contains(last_part(each.path))) continue;
      const std::size_t count = tenants_.variables.size();
      const std::string found = place(each.values, *wanted, each.is_scalar());
      placed[last_part(each.path)] = found;
      if (tenants_.variables.size() > count) added.push_back(found);
      if (each.role == Role::grid_mapping) mapping = reference_to(found, name);
      if (each.role == Role::auxiliary || (each.role == Role::axis && each.is_scalar()))
        unnamed.push_back(reference_to(found, name));
      has_moved = std::exchange(each.path, found) != found || has_moved;

      if (tenant(found) == nullptr) {
        for (const std::string& word : bounds_of(each.values)) needless.insert(last_part(word));
      } else if (node_of(*tenant(found)) != node_of(each.values)) {
        each.values = ops::with_labels(*tenant(found), {ops::copy_of_labels(each.values).axes});
        has_moved = true;
      }
    }
    for (const std::string& each : added)
      tenants_.variables.at(each) = with_references(*tenant(each), each, placed);

    Variable result = with_references(variable, name, placed);
    std::vector<std::string> words = words_of(result.attributes(), "coordinates");
    const auto is_named = [&](const std::string& word) {
      const auto is_it = [&](const std::string& each) {
        return last_part(each) == last_part(word);
      };
      return std::ranges::any_of(words, is_it) ||
             std::ranges::any_of(words_of(result.attributes(), "grid_mapping"), is_it);
    };
    std::erase_if(unnamed, is_named);
    if (!mapping.empty() && find_attribute(result.attributes(), "grid_mapping") == nullptr)
      result.set_attribute("grid_mapping", mapping);
    words.insert(words.end(), unnamed.begin(), unnamed.end());
    if (!unnamed.empty())
      result.set_attribute("coordinates", fmt::format("{}", fmt::join(words, " ")));
    return has_moved ? Variable(ops::with_labels(result, std::move(labels))) : result;
  }

  /// Whether `word` names an array that is there, and whose axes the variable still has.
  [[nodiscard]] bool still_holds(const std::string& word, const Variable& variable,
                                 const std::string& name) const {
    const std::vector<std::string> own = variable.values().axis_names();
    const bool is_as_read =
        std::ranges::none_of(ops::copy_of_labels(variable).axes, &ops::Axis::reindexed);
    for (const std::string& path : places_of(word, name)) {
      const auto carried = tenants_.carried.find(path);
      if (carried == tenants_.carried.end() && tenant(path) == nullptr) continue;
      std::vector<std::string> axes = tenant(path) != nullptr ? tenant(path)->values().axis_names()
                                                              : carried->second.axis_names;
      // The last axis of bounds is that of a cell's corners.
      if (std::ranges::count(bounds_of(variable), word) > 0 && !axes.empty()) axes.pop_back();
      return std::ranges::all_of(axes, [&](const std::string& axis) {
        return axis.empty() ? is_as_read : std::ranges::count(own, axis) > 0;
      });
    }
    return false;
  }

  /// With the new names in its attributes, and without those of arrays that are gone.
  [[nodiscard]] Variable with_references(Variable variable, const std::string& name,
                                         const Placed& placed) const {
    ops::Implied implied = ops::implied_of(variable);
    Attributes attributes = variable.attributes();
    bool has_changed = false;
    for (const std::string_view attribute : referring_attributes) {
      const std::vector<std::string> old_words = words_of(attributes, attribute);
      std::vector<std::string> words;
      for (const std::string& word : old_words) {
        const std::string old_name = without_colon(word);
        const auto found = placed.find(last_part(old_name));
        if (found == placed.end()) {
          if (how_.keeps_references || std::ranges::count(implied.references, old_name) == 0 ||
              still_holds(old_name, variable, name))
            words.push_back(word);
        } else if (std::ranges::count(places_of(old_name, name), found->second) > 0) {
          words.push_back(word);
        } else {
          implied.references.push_back(reference_to(found->second, name));
          words.push_back(implied.references.back() + word.substr(old_name.size()));
        }
      }
      if (words == old_words) continue;
      has_changed = true;
      set_attribute(attributes, {std::string(attribute), fmt::format("{}", fmt::join(words, " "))});
      if (words.empty()) remove_attribute(attributes, attribute);
    }
    if (!has_changed) return variable;
    variable.set_attributes(std::move(attributes));
    return ops::with_implied(variable, std::move(implied));
  }

  Tenants& tenants_;
  const Settling& how_;
  std::map<std::string, std::vector<Variant>> axes_;  // By the full name of the first variant.
  mutable std::map<std::string, std::map<std::string, std::int64_t>> existing_axes_;  // By group.
  std::set<std::string> followers_;  // Coordinates, whose axes were settled with their users'.
};

}  // namespace

void settle_coordinates(Tenants& tenants, const Settling& how) { Settler(tenants, how).run(); }

}  // namespace nxa
