#include "group/pairing.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "base/brief_list.hpp"
#include "base/fail.hpp"
#include "group/each.hpp"
#include "group/selection.hpp"

namespace nxa {
namespace {

bool has_one_array(const Group& group) {
  return group.variables.size() == 1 &&
         std::ranges::none_of(group.carried, [](const auto& each) { return each.second.numeric; });
}

/// Rather than a group that holds one.
bool is_one_array(const Group& group) {
  return has_one_array(group) && group.variables.contains("");
}

std::vector<std::string> selected_names(const Group& group, const Selection& selection) {
  std::vector<std::string> names;
  for (const auto& [name, variable] : group.variables) {
    if (selection.takes(group, name)) names.push_back(name);
  }
  return names;
}

/// An array without a name that has companions, as a map has coordinates, is "data" in a copy.
void meet_named(Group& side, const Group& other) {
  if (!side.variables.contains("") || side.variables.size() == 1 || other.variables.contains("")) {
    return;
  }
  if (!other.variables.contains("data") || side.variables.contains("data")) {
    side = with_data_alone(std::move(side));
    return;
  }
  auto unnamed = side.variables.extract("");
  unnamed.key() = "data";
  side.variables.insert(std::move(unnamed));
}

void narrow(Group& side, const Group& other, const Selection& selection, const Warn& warn) {
  // The patterns may be there to choose a single array's partner, whose name is another.
  const bool has_partner =
      is_one_array(side) && !is_one_array(other) && selected_names(other, selection).size() == 1;
  if (!has_partner) side = filtered(std::move(side), selection);
  require_readable(side);
  if (side.carried.empty()) return;
  if (side.carried.contains("") && side.variables.empty()) {
    fail("{}: cannot compare it: {}", side.label(), side.carried.at("").reason);
  }
  BriefList names;
  for (const auto& [name, object] : side.carried) {
    names.add(fmt::format("{} ({})", side.full_name(name), object.reason));
  }
  warn(compose("{}: only numbers and text are compared, not {}",
               side.input ? side.input->label() : side.label(), names.text()));
}

/// In name order.
std::vector<Match> match_by_name(const Group& a, const Group& b) {
  std::map<std::string_view, Match> by_name;
  for (const auto& [name, variable] : a.variables) by_name[name].a = &variable;
  for (const auto& [name, variable] : b.variables) by_name[name].b = &variable;
  std::vector<Match> matches;
  matches.reserve(by_name.size());
  for (const auto& [name, match] : by_name)
    matches.push_back({std::string(name), match.a, match.b});
  return matches;
}

}  // namespace

std::vector<Match> pair_up(Group& a, Group& b, const Selection& selection, const Warn& warn) {
  if (selection.include.empty()) {
    meet_named(a, b);
    meet_named(b, a);
  }
  if (is_one_array(a) && selection.include.empty()) b = with_data_alone(std::move(b));
  if (is_one_array(b) && selection.include.empty()) a = with_data_alone(std::move(a));
  const bool single = (has_one_array(a) && has_one_array(b)) || is_one_array(a) || is_one_array(b);
  for (const auto& [one, many] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    if (!is_one_array(*one)) continue;
    const std::vector<std::string> names = selected_names(*many, selection);
    if (names.size() < 2 || names[0].empty()) continue;
    fail("{} is one array, but {} holds {}; choose one, as in {}", one->label(), many->label(),
         names.size(), many->label(names[0]));
  }
  for (const std::string& pattern : selection.include) {
    if (!fits_an_array(a, pattern)) require_matches(b, {&pattern, 1}, Setting::include);
  }
  narrow(a, b, selection, warn);
  narrow(b, a, selection, warn);
  if (a.variables.empty() && b.variables.empty()) {
    fail("there is nothing to compare: no array is selected in {} or {}", a.label(), b.label());
  }
  if (!single || !has_one_array(a) || !has_one_array(b)) return match_by_name(a, b);

  const Group& named = a.full_name(a.variables.begin()->first).empty() ? b : a;
  return {{is_one_array(named) ? named.name : named.variables.begin()->first,
           &a.variables.begin()->second, &b.variables.begin()->second}};
}

}  // namespace nxa
