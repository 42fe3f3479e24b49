// Giving a group's arrays new names, which all that refers to them follows.
#include <fmt/ranges.h>

#include <algorithm>
#include <regex>
#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "group/coordinates.hpp"
#include "group/each.hpp"
#include "group/scaling.hpp"
#include "ops/state.hpp"

namespace nxa {
namespace {

// std::regex recurses for each part of a pattern, and in a match again for each character.
constexpr std::size_t longest_pattern = 1000;
constexpr std::size_t most_match_depth = 32'768;

class NameRules {
 public:
  explicit NameRules(const std::vector<Renaming>& rules) {
    for (const Renaming& rule : rules) {
      if (rule.pattern.size() > longest_pattern) {
        fail("a pattern to rename by has {} bytes, and may have {}", rule.pattern.size(),
             longest_pattern);
      }
      try {
        rules_.push_back({rule, std::regex(rule.pattern)});
      } catch (const std::regex_error& error) {
        fail("cannot rename by '{}', which is no regular expression: {}", rule.pattern,
             error.what());
      }
    }
  }

  std::string apply(std::string name) {
    for (Rule& rule : rules_) {
      if (name.size() * rule.text.pattern.size() > most_match_depth) {
        fail("cannot rename by '{}': a name of {} bytes is too long for it", rule.text.pattern,
             name.size());
      }
      if (!std::regex_search(name, rule.regex)) continue;
      rule.has_matched = true;
      name = std::regex_replace(name, rule.regex, rule.text.replacement);
    }
    return name;
  }

  void require_matched() const {
    const auto idle = std::ranges::find(rules_, false, &Rule::has_matched);
    if (idle == rules_.end()) return;
    fail("cannot rename by '{}', which matches no array's name", idle->text.pattern);
  }

 private:
  struct Rule {
    Renaming text;
    std::regex regex;
    bool has_matched = false;
  };

  std::vector<Rule> rules_;
};

/// From the old full name of each variable and coordinate to its new one.
using NewNames = std::map<std::string, std::string>;

void let_scales_follow(const Group& group, NewNames& names) {
  for (const auto& [member, variable] : group.variables) {
    const std::string old = group.full_name(member);
    const std::string& fresh = names.at(old);
    if (fresh == old || !may_be_scaled(variable.values().dtype())) continue;
    for (const std::string_view suffix : scale_suffixes) {
      const auto scale = names.find(old + std::string(suffix));
      const auto has_followed = [&](std::string_view any) {
        return scale->second == fresh + std::string(any);
      };
      if (scale != names.end() && std::ranges::none_of(scale_suffixes, has_followed)) {
        scale->second = fresh + std::string(suffix);
      }
    }
  }
}

void require_distinct(const Group& group, const NewNames& names) {
  NewNames owners;
  for (const auto& [member, object] : group.carried) {
    owners.emplace(group.full_name(member), group.full_name(member));
  }
  for (const auto& [old, fresh] : names) {
    const auto [owner, is_first] = owners.emplace(fresh, old);
    if (!is_first) fail("'{}' and '{}' would both be named '{}'", owner->second, old, fresh);
  }
}

NewNames new_names(const Group& group, NameRules& rules) {
  NewNames names;
  const auto add = [&](const std::string& path) {
    if (names.contains(path)) return;
    // The rules see a member's own name, and any other array's full one.
    const std::string top = path != group.name && is_within(path, group.name) ? group.name : "";
    const std::string old = name_below(path, top);
    const std::string fresh = clean_name(rules.apply(old));
    if (fresh.empty() && !old.empty()) fail("'{}' would be left without a name", path);
    names.emplace(path, join_names(top, fresh));
  };
  for (const auto& [member, variable] : group.variables) {
    add(group.full_name(member));
    for (const ops::Coordinate& each : ops::copy_of_labels(variable).coordinates) add(each.path);
  }
  for (const auto& [member, object] : group.carried) {
    if (rules.apply(member) == member) continue;
    fail("cannot rename '{}', which nxa does not read: {}", member, object.reason);
  }
  rules.require_matched();
  let_scales_follow(group, names);
  require_distinct(group, names);
  return names;
}

/// Rewrites the words that name arrays, for the user that was at `old` and is at `fresh`. Returns
/// the words that are new.
std::vector<std::string> rename_references(Attributes& attributes, const std::string& old,
                                           const std::string& fresh, const NewNames& names) {
  std::vector<std::string> added;
  for (const std::string_view attribute : referring_attributes) {
    const std::size_t count = added.size();
    std::vector<std::string> words = words_of(attributes, attribute);
    for (std::string& word : words) {
      const std::string name = without_colon(word);
      const std::vector<std::string> places = places_of(name, old);
      const auto path = std::ranges::find_if(places, [&](auto& at) { return names.contains(at); });
      if (path == places.end()) continue;
      const std::string& target = names.at(*path);
      if (std::ranges::count(places_of(name, fresh), target) > 0) continue;
      added.push_back(reference_to(target, fresh));
      word.replace(0, name.size(), added.back());
    }
    if (added.size() == count) continue;
    set_attribute(attributes, {std::string(attribute), fmt::format("{}", fmt::join(words, " "))});
  }
  return added;
}

Variable with_new_references(Variable user, const std::string& path, const NewNames& names) {
  Attributes attributes = user.attributes();
  const std::vector<std::string> added = rename_references(attributes, path, names.at(path), names);
  if (added.empty()) return user;
  ops::Implied implied = ops::implied_of(user);
  implied.references.insert(implied.references.end(), added.begin(), added.end());
  user.set_attributes(std::move(attributes));
  return ops::with_implied(user, std::move(implied));
}

/// The full name of the array that the axis is named for, or "". It need not be among the
/// variable's coordinates: the bounds of a changed axis have none.
std::string namesake_path(const Group& group, const ops::Labels& labels, int axis,
                          const std::string& user) {
  const std::string& name = labels.axes[axis].name;
  for (const ops::Coordinate& each : labels.coordinates) {
    if (each.axes == ops::AxisMap{axis} && last_part(each.path) == name) return each.path;
  }
  for (const std::string& place : places_of(name, user)) {
    if (!is_within(place, group.name)) break;
    const auto found = group.variables.find(name_below(place, group.name));
    if (found != group.variables.end() && labels_own_axis(place, found->second)) return place;
  }
  return "";
}

Variable with_new_labels(const Group& group, const Variable& variable, const std::string& path,
                         const NewNames& names) {
  ops::Labels labels = ops::copy_of_labels(variable);
  bool has_changed = false;
  for (int axis = 0; axis < variable.values().rank(); ++axis) {
    const std::string namesake = namesake_path(group, labels, axis, path);
    if (namesake.empty() || names.at(namesake) == namesake) continue;
    ops::rename_axis(labels, axis, last_part(names.at(namesake)));
    has_changed = true;
  }
  const auto follow = [&](std::string& name) {
    const auto found = names.find(name);
    if (found == names.end() || found->second == name) return;
    name = found->second;
    has_changed = true;
  };
  for (ops::Axis& axis : labels.axes) std::ranges::for_each(axis.scales, follow);
  for (ops::Coordinate& each : labels.coordinates) {
    const Variable noted = with_new_references(each.values, each.path, names);
    has_changed = has_changed || &noted.values().state() != &each.values.state();
    each.values = noted;
    follow(each.path);
  }
  return has_changed ? Variable(ops::with_labels(variable, std::move(labels))) : variable;
}

template <class Members>
bool has_member_in(const Members& members, const std::string& subgroup) {
  const auto first = members.lower_bound(subgroup + '/');
  return first != members.end() && is_within(first->first, subgroup);
}

/// One that all its arrays have left follows them if the rules tell where to, or else stays only
/// for its attributes.
std::map<std::string, Attributes> new_subgroups(const Group& old, const Group& fresh,
                                                NameRules& rules) {
  std::map<std::string, Attributes> subgroups;
  for (const auto& [name, attributes] : old.subgroups) {
    if (!has_member_in(old.variables, name) || has_member_in(old.carried, name)) {
      subgroups[name] = attributes;
      continue;
    }
    const std::string moved = clean_name(rules.apply(name + '/'));
    if (has_member_in(fresh.variables, moved)) {
      subgroups.emplace(moved, attributes);
    } else if (has_member_in(fresh.variables, name) || !attributes.empty()) {
      subgroups.emplace(name, attributes);
    }
  }
  const auto add_parents = [&](const auto& members) {
    for (const auto& member : members) {
      for (auto name = parent_name(member.first); !name.empty(); name = parent_name(name)) {
        subgroups.try_emplace(name);
      }
    }
  };
  add_parents(fresh.variables);
  add_parents(subgroups);
  return subgroups;
}

}  // namespace

Group renamed(Group group, const std::vector<Renaming>& rules) {
  if (rules.empty()) return group;
  NameRules compiled(rules);
  const NewNames names = new_names(group, compiled);
  const auto may_refer = [](const std::string& /*name*/, const Variable& variable) {
    return ops::labels_of(variable) || !variable.attributes().empty();
  };
  const auto follow = [&](const std::string& name, const Variable& variable) {
    const std::string path = group.full_name(name);
    return with_new_references(with_new_labels(group, variable, path, names), path, names);
  };
  Group result = group;
  change_each(result, {may_refer, follow});
  if (group.is_array()) {
    result.name = names.at(group.name);
    return result;
  }
  for (const auto& [name, variable] : std::exchange(result.variables, {})) {
    const std::string& path = names.at(group.full_name(name));
    result.variables.emplace(is_within(path, group.name) ? name_below(path, group.name) : path,
                             variable);
  }
  const std::string member = group.full_name("any");  // Stands for the group as a user of names.
  rename_references(result.attributes, member, member, names);
  result.subgroups = new_subgroups(group, result, compiled);
  return result;
}

}  // namespace nxa
