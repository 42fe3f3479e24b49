#include "group/selection.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <clocale>
#include <optional>
#include <set>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "group/each.hpp"
#include "ops/labels.hpp"

namespace nxa {
namespace {

/// A name with brackets or backslashes also fits itself.
bool fits(const char* glob, const char* name) {
  // In any locale of the user's, '?' and brackets stand for one character of UTF-8.
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t former = uselocale(utf8);
  const bool fitting = fnmatch(glob, name, 0) == 0;
  uselocale(former);
  return fitting || std::string_view(glob) == name;
}

bool matches(const std::string& pattern, const Group& group, std::string_view member) {
  const std::string full_name = group.full_name(member);
  if (pattern.starts_with('/')) return fits(&pattern[1], full_name.c_str());
  return fits(pattern.c_str(), full_name.c_str()) ||
         (!group.name.empty() && !member.empty() &&
          fits(pattern.c_str(), &full_name[group.name.size() + 1]));
}

template <class Members>
auto first_match(const std::string& pattern, const Group& group, const Members& members) {
  return std::ranges::find_if(
      members, [&](const auto& member) { return matches(pattern, group, member.first); });
}

/// The subgroups above `name`.
void add_holders(std::set<std::string>& groups, std::string name) {
  do {
    name = parent_name(name);
  } while (groups.insert(name).second);
}

std::set<std::string> holders_of_arrays(const Group& group) {
  std::set<std::string> holders;
  for (const auto& [name, variable] : group.variables) add_holders(holders, name);
  for (const auto& [name, object] : group.carried) add_holders(holders, name);
  return holders;
}

/// The name of a group that the pattern fits.
std::optional<std::string> group_that_fits(const Group& group, const std::string& pattern) {
  if (!group.variables.contains("") && matches(pattern, group, "")) return "";
  const auto found = first_match(pattern, group, group.subgroups);
  return found == group.subgroups.end() ? std::nullopt : std::optional(found->first);
}

std::string advice_on_group(const std::string& pattern) {
  return fmt::format("for the arrays of a group, write '{}/*'", pattern);
}

void forget_excluded_coordinates(Group& group, const std::vector<std::string>& patterns) {
  const auto is_excluded = [&](const ops::Coordinate& coordinate) {
    const bool is_member = is_within(coordinate.path, group.name);
    return is_member ? !Selection{.exclude = patterns}.takes(
                           group, name_below(coordinate.path, group.name))
                     : !Selection{.exclude = patterns}.takes({}, coordinate.path);
  };
  const auto has_any = [&](const std::string& /*name*/, const Variable& variable) {
    return ops::labels_of(variable) &&
           std::ranges::any_of(ops::labels_of(variable)->coordinates, is_excluded);
  };
  change_each(group, {has_any, [&](const std::string& /*name*/, const Variable& variable) {
                        ops::Labels labels = ops::copy_of_labels(variable);
                        std::erase_if(labels.coordinates, is_excluded);
                        return ops::with_labels(variable, std::move(labels));
                      }});
}

}  // namespace

bool Selection::takes(const Group& group, std::string_view member) const {
  const auto fits_it = [&](const std::string& pattern) { return matches(pattern, group, member); };
  return (include.empty() || std::ranges::any_of(include, fits_it)) &&
         std::ranges::none_of(exclude, fits_it);
}

Group subset(Group group, const Selection& selection) {
  require_matches(group, selection.include, Setting::include);
  return filtered(std::move(group), selection);
}

Group filtered(Group group, const Selection& selection) {
  if (selection.takes_all()) return group;
  std::set<std::string> filled = holders_of_arrays(group);
  for (const auto& [name, attributes] : group.subgroups) add_holders(filled, name);

  const auto is_left = [&](const auto& member) { return !selection.takes(group, member.first); };
  std::erase_if(group.variables, is_left);
  std::erase_if(group.carried, is_left);
  if (!selection.exclude.empty()) forget_excluded_coordinates(group, selection.exclude);

  std::set<std::string> kept = holders_of_arrays(group);
  for (const auto& subgroup : group.subgroups) {
    if (filled.contains(subgroup.first) || is_left(subgroup)) continue;
    kept.insert(subgroup.first);
    add_holders(kept, subgroup.first);
  }
  std::erase_if(group.subgroups, [&](const auto& each) { return !kept.contains(each.first); });
  return group;
}

Group with_data_alone(Group group) {
  const std::set<std::string> coordinates = group.coordinate_names();
  std::vector<std::string> numeric, text;
  for (const auto& [name, variable] : group.variables) {
    if (!coordinates.contains(name)) (is_text(variable) ? text : numeric).push_back(name);
  }
  const std::vector<std::string>& data = numeric.empty() ? text : numeric;
  if (data.size() == 1)
    std::erase_if(group.variables, [&](const auto& each) { return each.first != data[0]; });
  return group;
}

bool fits_an_array(const Group& group, const std::string& pattern) {
  return first_match(pattern, group, group.variables) != group.variables.end() ||
         first_match(pattern, group, group.carried) != group.carried.end();
}

void require_matches(const Group& group, std::span<const std::string> patterns, Setting setting) {
  for (const std::string& pattern : patterns) {
    if (fits_an_array(group, pattern)) continue;
    fail("{}: {} '{}' matches no array; {}", group.label(), setting, pattern,
         group_that_fits(group, pattern)
             ? advice_on_group(pattern)
             : "a pattern must fit the whole name, as `nxa info` shows it");
  }
}

void warn_of_idle(const Group& group, std::span<const std::string> patterns, Setting setting,
                  const Warn& warn) {
  for (const std::string& pattern : patterns) {
    if (fits_an_array(group, pattern)) continue;
    const std::optional<std::string> subgroup = group_that_fits(group, pattern);
    if (subgroup && !holders_of_arrays(group).contains(*subgroup)) continue;
    warn(compose("{}: {} '{}' matches no array{}", group.label(), setting, pattern,
                 subgroup ? "; " + advice_on_group(pattern) : ""));
  }
}

}  // namespace nxa
