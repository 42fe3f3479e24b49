#include "group/bundle.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "group/choice.hpp"
#include "group/each.hpp"
#include "group/settling.hpp"
#include "nxa/ops.hpp"
#include "ops/state.hpp"

namespace nxa {
namespace {

using Names = std::set<std::string>;

template <class Visit>
void for_each_coordinate(const Group& group, Visit visit) {
  for (const auto& [name, variable] : group.variables) {
    if (!ops::labels_of(variable)) continue;
    for (const ops::Coordinate& coordinate : ops::labels_of(variable)->coordinates)
      visit(name, coordinate);
  }
}

const Variable* member_at(const Group& group, const std::string& full_name) {
  if (!is_within(full_name, group.name)) return nullptr;
  const auto found = group.variables.find(name_below(full_name, group.name));
  return found == group.variables.end() ? nullptr : &found->second;
}

/// Gives the users of a coordinate its new values, if those label the same places. Its bounds no
/// longer hold, unless they are members, which have had their own change.
void pass_on(Group& group, const Variable& old, const Expr& fresh) {
  if (node_of(fresh) == node_of(old) || fresh.shape() != old.values().shape()) return;
  const std::vector<std::string> bounds = bounds_of(old);
  const auto is_old = [&](const ops::Coordinate& each) {
    return node_of(each.values) == node_of(old);
  };
  const auto is_stale = [&](const ops::Coordinate& each) {
    return std::ranges::count(bounds, last_part(each.path)) > 0 &&
           member_at(group, each.path) == nullptr;
  };
  const auto uses_it = [&](const std::string& /*name*/, const Variable& variable) {
    return ops::labels_of(variable) &&
           (node_of(variable) == node_of(fresh) ||
            std::ranges::any_of(ops::labels_of(variable)->coordinates, is_old));
  };
  change_each(group, {uses_it, [&](const std::string& /*name*/, const Variable& variable) {
                        ops::Labels labels = ops::copy_of_labels(variable);
                        std::erase_if(labels.coordinates, is_stale);
                        for (ops::Coordinate& each : labels.coordinates) {
                          if (is_old(each))
                            each.values =
                                ops::with_labels(fresh, {ops::copy_of_labels(each.values).axes});
                        }
                        return ops::with_labels(variable, std::move(labels));
                      }});
}

/// For an array that leaves the subgroup of its coordinates, which then go with it.
Expr with_coordinates_in_sight(const Expr& values, const std::string& new_name) {
  const std::string old_name = Variable(values).name();
  if (!ops::labels_of(values) || parent_name(old_name) == parent_name(new_name)) return values;
  ops::Labels labels = *ops::labels_of(values);
  for (ops::Coordinate& each : labels.coordinates) {
    if (!is_within(new_name, parent_name(each.path)))
      each.path = join_names(parent_name(new_name), last_part(each.path));
  }
  return ops::with_labels(values, std::move(labels));
}

template <class Member>
void copy_below(const std::map<std::string, Member>& from, const std::string& subgroup,
                std::map<std::string, Member>& to) {
  for (auto each = from.upper_bound(subgroup + '/');
       each != from.end() && is_within(each->first, subgroup); ++each) {
    to.emplace(name_below(each->first, subgroup), each->second);
  }
}

}  // namespace

Bundle::Bundle(Group group, const Choice& choice) : group_(std::move(group)) {
  take_in(group_.coordinate_names(), chosen_names(group_, choice), choice.names);
}

Bundle::Bundle(Group group) : group_(std::move(group)) {
  Names numeric = data_names(group_);
  std::erase_if(numeric,
                [&](const std::string& name) { return is_text(group_.variables.at(name)); });
  take_in(group_.coordinate_names(), numeric);
}

void Bundle::take_in(const Names& coordinates, const Names& chosen, const Selection& names) {
  Origin origin;
  Names in_use;
  for_each_coordinate(group_, [&](const std::string& user, const ops::Coordinate& coordinate) {
    const Variable* member = member_at(group_, coordinate.path);
    if (member == nullptr) {
      origin.outsiders.insert(coordinate.path);
    } else if (!coordinates.contains(user) && node_of(*member) == node_of(coordinate.values)) {
      in_use.insert(name_below(coordinate.path, group_.name));
    }
  });
  for (const auto& [name, object] : group_.carried) {
    for (const std::string& axis : object.axis_names) {
      for (const std::string& place : places_of(axis, name)) in_use.erase(place);
    }
  }
  for (const std::string& name : coordinates) {
    origin.coordinates.emplace(group_.full_name(name), group_.variables.at(name));
    if (in_use.contains(name) && !chosen.contains(name)) group_.variables.erase(name);
  }

  bool has_floats = false;
  for (const auto& [name, variable] : group_.variables) {
    const Kind kind = kind_of(variable.values().dtype());
    if (!chosen.contains(name)) {
      passing_.insert(passing_.end(), name);
      if (is_text(variable) && !names.takes(group_, name))
        origin.spared_text.insert(group_.full_name(name));
    } else if (kind == Kind::integer) {
      origin.integers_among_floats.insert(group_.full_name(name));
    } else {
      has_floats = has_floats || kind == Kind::floating;
    }
  }
  if (!has_floats) origin.integers_among_floats.clear();
  origin_ = std::make_shared<const Origin>(std::move(origin));
}

Group Bundle::settled() && {
  const auto has_labels = [](const auto& member) {
    return ops::labels_of(member.second) != nullptr;
  };
  if (std::ranges::none_of(group_.variables, has_labels) || group_.is_array())
    return std::move(group_);
  for (const auto& [name, old] : origin_->coordinates) {
    if (const Variable* fresh = member_at(group_, name)) pass_on(group_, old, Expr(*fresh));
  }

  Tenants tenants;
  for (const auto& [name, variable] : group_.variables)
    tenants.variables.emplace(group_.full_name(name), variable);
  for (const auto& [name, object] : group_.carried)
    tenants.carried.emplace(group_.full_name(name), object);
  const auto place = [&](const std::string& path, const std::string& user) {
    const bool belongs = origin_->coordinates.contains(path) ||
                         (is_within(user, parent_name(path)) && !origin_->outsiders.contains(path));
    return belongs && is_within(path, group_.name) ? std::optional(path) : std::nullopt;
  };
  settle_coordinates(tenants, {.place = place, .keeps_references = true});

  for (const auto& [name, variable] : tenants.variables) {
    const auto old = origin_->coordinates.find(name);
    const bool is_back = old != origin_->coordinates.end() && member_at(group_, name) == nullptr &&
                         node_of(old->second) == node_of(variable) &&
                         &old->second.attributes() == &variable.attributes() &&
                         old->second.values().axis_names() == variable.values().axis_names();
    group_.variables.insert_or_assign(name_below(name, group_.name),
                                      is_back ? old->second : variable);
  }
  return std::move(group_);
}

bool Bundle::is_chosen(const std::string& name) const {
  return group_.variables.contains(name) && !passing_.contains(name);
}

bool Bundle::follows(const std::string& name) const {
  return passing_.contains(name) && is_text(group_.variables.at(name)) &&
         !origin_->spared_text.contains(group_.full_name(name));
}

bool Bundle::was_integer_among_floats(const std::string& name) const {
  return origin_->integers_among_floats.contains(group_.full_name(name));
}

void Bundle::change_chosen(
    const std::function<Variable(const std::string&, const Variable&)>& change, bool keeps_links) {
  change_each(group_, {[&](const std::string& name, const Variable& /*variable*/) {
                         return !passing_.contains(name);
                       },
                       change, keeps_links});
}

void Bundle::change_followers(
    const std::function<Variable(const std::string&, const Variable&)>& change) {
  change_each(group_,
              {[&](const std::string& name, const Variable& /*variable*/) { return follows(name); },
               change});
}

std::optional<Bundle> Bundle::subgroup(const std::string& name) const {
  Bundle part = emptied();
  part.group_.name = group_.full_name(name);
  copy_below(group_.variables, name, part.group_.variables);
  copy_below(group_.subgroups, name, part.group_.subgroups);
  copy_below(group_.carried, name, part.group_.carried);
  const auto own = group_.subgroups.find(name);
  if (own == group_.subgroups.end() && part.group_.variables.empty()) return std::nullopt;
  part.group_.attributes = own != group_.subgroups.end() ? own->second : Attributes();
  for (const std::string& member : passing_) {
    if (is_within(member, name)) part.passing_.insert(name_below(member, name));
  }
  return part;
}

std::optional<std::variant<Expr, Bundle>> Bundle::find(const std::string& name) const {
  if (const auto found = group_.variables.find(name); found != group_.variables.end()) {
    Variable variable = found->second;
    variable.set_name(group_.full_name(name));  // It may have several.
    return variable.values();
  }
  if (const auto found = group_.carried.find(name); found != group_.carried.end())
    fail_unreadable(group_.label(name), found->second);
  if (std::optional<Bundle> part = subgroup(name)) return *std::move(part);

  std::optional<Expr> found;
  for_each_coordinate(group_, [&](const std::string& user, const ops::Coordinate& each) {
    if (found || (last_part(each.path) != name && each.path != group_.full_name(name))) return;
    found = coordinate(group_.variables.at(user), last_part(each.path));
  });
  return found;
}

std::vector<std::string> Bundle::member_names() const {
  Names names;
  const auto add = [&](const auto& members) {
    for (const auto& member : members) names.insert(member.first.substr(0, member.first.find('/')));
  };
  add(group_.variables);
  add(group_.subgroups);
  add(group_.carried);
  for_each_coordinate(group_, [&](const std::string& /*user*/, const ops::Coordinate& each) {
    names.insert(last_part(each.path));
  });
  return {names.begin(), names.end()};
}

bool Bundle::relabel(const std::string& name, const std::optional<Expr>& values) {
  bool has_any = false;
  const auto has_it = [&](const std::string& user, const Variable& variable) {
    if (user == name || !ops::labels_of(variable)) return false;
    const bool is_its_axis = values && values->rank() == 1 &&
                             std::ranges::count(variable.values().axis_names(), name) > 0;
    return is_its_axis || variable.values().coordinates().contains(name);
  };
  change_each(group_, {has_it, [&](const std::string& /*user*/, const Variable& variable) {
                         has_any = true;
                         return with_coordinate(variable, name, values);
                       }});
  return has_any;
}

void Bundle::add_holders(const std::string& name) {
  for (std::string holder = parent_name(name); !holder.empty(); holder = parent_name(holder))
    group_.subgroups.try_emplace(holder);
}

void Bundle::set(const std::string& name, const Expr& values) {
  const bool is_label = relabel(name, values);
  erase_members(name);
  if (!is_label) add(name, values);
}

void Bundle::add(const std::string& name, const Expr& values) {
  if (group_.variables.contains(name) || group_.carried.contains(name))
    fail("two arrays would be named '{}'", name);
  Variable variable = with_coordinates_in_sight(ops::strong(values), group_.full_name(name));
  variable.set_name(group_.full_name(name));
  if (is_text(variable)) passing_.insert(name);
  group_.variables.emplace(name, std::move(variable));
  add_holders(name);
}

void Bundle::set(const std::string& name, const Bundle& subgroup) {
  erase_members(name);
  const auto copy = [&](const auto& from, auto& to) {
    for (const auto& [member, value] : from) to.emplace(join_names(name, member), value);
  };
  copy(subgroup.group_.variables, group_.variables);
  copy(subgroup.group_.subgroups, group_.subgroups);
  copy(subgroup.group_.carried, group_.carried);
  for (const std::string& member : subgroup.passing_) passing_.insert(join_names(name, member));
  if (!subgroup.group_.is_array()) group_.subgroups[name] = subgroup.group_.attributes;
  add_holders(name);
}

bool Bundle::erase_members(const std::string& name) {
  const auto erase_from = [&](auto& members) {
    const std::size_t count = members.size();
    members.erase(name);
    members.erase(members.lower_bound(name + '/'), members.lower_bound(name + char('/' + 1)));
    return members.size() < count;
  };
  erase_from(passing_);
  const std::array removed{erase_from(group_.variables), erase_from(group_.subgroups),
                           erase_from(group_.carried)};
  return std::ranges::count(removed, true) > 0;
}

bool Bundle::remove(const std::string& name) {
  const bool was_member = erase_members(name);
  return relabel(name, std::nullopt) || was_member;
}

void Bundle::rename_variables(const std::map<std::string, std::string>& names) {
  std::vector<std::tuple<std::string, Variable, bool>> moved;
  moved.reserve(names.size());
  for (const auto& [from, to] : names)
    moved.emplace_back(to, group_.variables.extract(from).mapped(), passing_.erase(from) > 0);
  for (const auto& [name, variable, passes] : moved) {
    add(name, variable);
    if (passes) passing_.insert(name);
  }
}

Bundle Bundle::emptied() const {
  Bundle empty(Group{.name = group_.name, .attributes = group_.attributes, .input = group_.input});
  empty.origin_ = origin_;
  return empty;
}

}  // namespace nxa
