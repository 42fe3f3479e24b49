// Changing some of a group's variables, whose coordinates follow.
#include <algorithm>

#include "base/brief_list.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "group/each.hpp"
#include "group/selection.hpp"
#include "group/settling.hpp"
#include "ops/state.hpp"

namespace nxa {
namespace {

using Names = std::set<std::string>;

std::string_view word_for(Kind kind) {
  constexpr std::array<std::string_view, 4> words{"bool", "int", "float", "complex"};
  return words.at(std::size_t(kind));
}

Names chosen_names(const Group& group, const Choice& choice, const Names& coordinates) {
  const Names indices = index_names(group);
  const auto is_named = [&](const std::string& name) {
    return std::ranges::any_of(choice.names.include, [&](const std::string& pattern) {
      return pattern == name || clean_name(pattern) == group.full_name(name);
    });
  };
  Names chosen;
  BriefList spared;
  for (const auto& [name, variable] : group.variables) {
    const Kind kind = kind_of(variable.values().dtype());
    if (!choice.kinds.empty() && std::ranges::count(choice.kinds, kind) == 0) continue;
    if (!choice.names.takes(group, name)) continue;
    if ((coordinates.contains(name) || indices.contains(name)) && !is_named(name)) {
      spared.add(fmt::format("'{}'", name));
    } else {
      chosen.insert(chosen.end(), name);
    }
  }
  if (chosen.empty() && !spared.empty()) {
    fail(
        "{}: only coordinates or indices are chosen ({}), and those change only if {} names them "
        "exactly",
        group.label(), spared.text(), Setting::where);
  }
  if (chosen.empty() && !choice.kinds.empty()) {
    std::vector<std::string_view> words(choice.kinds.size());
    std::ranges::transform(choice.kinds, words.begin(), word_for);
    fail("{}: {} {} matches no array", group.label(), Setting::kind, fmt::join(words, " or "));
  }
  return chosen;
}

/// The members that label data, just as they are.
Names in_use(const Group& group, const Names& coordinates) {
  Names used;
  for (const auto& [name, variable] : group.variables) {
    if (coordinates.contains(name) || !ops::labels_of(variable)) continue;
    for (const ops::Coordinate& coordinate : ops::labels_of(variable)->coordinates) {
      if (!is_within(coordinate.path, group.name)) continue;
      const auto member = group.variables.find(name_below(coordinate.path, group.name));
      if (member != group.variables.end() && node_of(member->second) == node_of(coordinate.values))
        used.insert(member->first);
    }
  }
  for (const auto& [name, object] : group.carried) {
    for (const std::string& axis : object.axis_names) {
      for (const std::string& place : places_of(axis, name)) used.insert(place);
    }
  }
  return used;
}

/// Gives the users of the coordinate `name` its new values, if those label the same places.
void relabel(Group& group, const std::string& name, const Variable& fresh) {
  const Variable old = std::exchange(group.variables.at(name), fresh);
  if (fresh.values().shape() != old.values().shape()) return;
  const auto is_old = [&](const ops::Coordinate& each) {
    return node_of(each.values) == node_of(old);
  };
  const auto uses_it = [&](const std::string& /*name*/, const Variable& variable) {
    return ops::labels_of(variable) &&
           std::ranges::any_of(ops::labels_of(variable)->coordinates, is_old);
  };
  change_each(group, {uses_it, [&](const std::string& /*name*/, const Variable& variable) {
                        ops::Labels labels = ops::copy_of_labels(variable);
                        Expr& values = std::ranges::find_if(labels.coordinates, is_old)->values;
                        values = ops::with_labels(fresh, {ops::copy_of_labels(values).axes});
                        return ops::with_labels(variable, std::move(labels));
                      }});
}

/// The full names of the coordinates that are no members.
Names left_out(const Group& group) {
  Names paths;
  for (const auto& [name, variable] : group.variables) {
    if (!ops::labels_of(variable)) continue;
    for (const ops::Coordinate& each : ops::labels_of(variable)->coordinates) {
      if (!is_within(each.path, group.name) ||
          !group.variables.contains(name_below(each.path, group.name)))
        paths.insert(each.path);
    }
  }
  return paths;
}

/// The others become members, as the data now has them.
void settle_members(Group& group, const Names& outsiders) {
  Tenants tenants;
  for (const auto& [name, variable] : group.variables)
    tenants.variables.emplace(group.full_name(name), variable);
  for (const auto& [name, object] : group.carried)
    tenants.carried.emplace(group.full_name(name), object);
  const auto place = [&](const std::string& path, const std::string& /*user*/) {
    return is_within(path, group.name) && !outsiders.contains(path) ? std::optional(path)
                                                                    : std::nullopt;
  };
  settle_coordinates(tenants, {.place = place, .keeps_references = true});
  for (const auto& [name, variable] : tenants.variables)
    group.variables.insert_or_assign(name_below(name, group.name), variable);
}

}  // namespace

Group transformed(Group group, const Choice& choice,
                  const std::function<Variable(const Variable&)>& change) {
  require_matches(group, choice.names.include, Setting::where);
  for (const auto& [name, object] : group.carried) {
    if (object.numeric && choice.names.takes(group, name))
      fail_unreadable(group.label(name), object);
  }
  const Names coordinates = group.coordinate_names();
  const Names chosen = chosen_names(group, choice, coordinates);

  for (const std::string& name : coordinates) {
    if (!chosen.contains(name)) continue;
    try {
      relabel(group, name, change(group.variables.at(name)));
    } catch (const Error&) {
      rethrow_in(group.label(name));
    }
  }

  const Names outsiders = left_out(group);
  const Names used_before = in_use(group, coordinates);
  const auto is_chosen_data = [&](const std::string& name, const Variable& /*variable*/) {
    return chosen.contains(name) && !coordinates.contains(name);
  };
  change_each(group, {is_chosen_data, [&](const std::string& /*name*/, const Variable& variable) {
                        return change(variable);
                      }});
  if (coordinates.empty()) return group;

  const Names used_after = in_use(group, coordinates);
  for (const std::string& name : coordinates) {
    if (used_before.contains(name) && !used_after.contains(name)) group.variables.erase(name);
  }
  settle_members(group, outsiders);
  return group;
}

}  // namespace nxa
