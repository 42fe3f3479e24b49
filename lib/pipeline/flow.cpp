#include "pipeline/flow.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/brief_list.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "ops/state.hpp"

namespace nxa::pipeline {
namespace {

std::string joined(std::span<const std::string> parts, std::string_view joint) {
  return fmt::format("{}", fmt::join(parts, joint));
}

std::vector<std::string> names_of(const Flow& whole) {
  if (whole.group() != nullptr) return whole.group()->member_names();
  std::vector<std::string> names;
  if (const std::string& own = Variable(whole.array()).name(); !own.empty())
    names.push_back(last_part(own));
  for (const auto& [name, values] : whole.array().coordinates()) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

[[noreturn]] void fail_without_member(const Flow& whole, const std::string& name) {
  const std::vector<std::string> names = names_of(whole);
  if (names.empty()) fail("there is no '{}': the array has no name and no coordinates", name);
  BriefList list(12);
  for (const std::string& each : names) list.add(each);
  fail("there is no '{}', only {}{}", name, list.text(),
       suggestion(name, std::vector<std::string_view>(names.begin(), names.end())));
}

bool is_own_name(const Expr& array, const std::string& name) {
  const std::string own = Variable(array).name();
  return !own.empty() && (name == own || name == last_part(own)) &&
         !array.coordinates().contains(name);
}

std::optional<Flow> find_member(const Flow& whole, const std::string& name) {
  if (const Bundle* group = whole.group()) {
    auto found = group->find(clean_name(name));
    if (!found) return std::nullopt;
    return std::visit([](auto& each) { return Flow(std::move(each)); }, *found);
  }
  const Expr& array = whole.array();
  if (array.coordinates().contains(name)) return coordinate(array, name);
  return is_own_name(array, name) ? std::optional(whole) : std::nullopt;
}

/// The member that the most parts at the start of `path` name, and their number.
std::pair<Flow, std::size_t> first_member(const Flow& whole, std::span<const std::string> path) {
  for (std::size_t count = path.size(); count > 0; --count) {
    if (std::optional<Flow> found = find_member(whole, joined(path.first(count), ".")))
      return {*std::move(found), count};
  }
  fail_without_member(whole, joined(path, "."));
}

/// Points are part of the name where the members' names have them, and else lead into subgroups.
std::string name_for(const Flow& whole, const Path& path) {
  if (whole.group() == nullptr) return joined(path, ".");
  const auto& variables = whole.group()->group().variables;
  const auto alike = variables.lower_bound(path[0] + '.');
  const bool has_points = alike != variables.end() && alike->first.starts_with(path[0] + '.');
  return clean_name(joined(path, has_points ? "." : "/"));
}

/// For `.t2m.lat`: the array `.t2m`, if it is one.
std::optional<Path> array_above(const Flow& whole, const Path& path) {
  const Path above(path.begin(), path.end() - 1);
  if (above.empty() || whole.group() == nullptr ||
      whole.group()->group().variables.contains(name_for(whole, path)))
    return std::nullopt;
  return whole.group()->group().variables.contains(name_for(whole, above)) ? std::optional(above)
                                                                           : std::nullopt;
}

}  // namespace

Flow Flow::of(Value value, const Choice& choice) {
  if (const auto* variable = std::get_if<Variable>(&value)) return variable->values();
  auto& group = std::get<nxa::Group>(value);
  return choice.takes_all() ? Bundle(std::move(group)) : Bundle(std::move(group), choice);
}

const Bundle* Flow::group() const {
  const auto* bundle = std::get_if<std::shared_ptr<const Bundle>>(&value_);
  return bundle != nullptr ? bundle->get() : nullptr;
}

Value Flow::settled() const {
  if (group() == nullptr) return Variable(array());
  return Bundle(*group()).settled();
}

Flow member_of(const Flow& whole, const Path& path) {
  Flow part = whole;
  for (std::span<const std::string> rest = path; !rest.empty();) {
    std::size_t count = 0;
    std::tie(part, count) = first_member(part, rest);
    rest = rest.subspan(count);
  }
  return part;
}

Flow with_member(const Flow& whole, const Path& path, const Flow& value) {
  const std::string name = name_for(whole, path);
  if (name.empty()) fail("a member needs a name");
  if (const std::optional<Path> array = array_above(whole, path)) {
    return with_member(whole, *array, with_member(member_of(whole, *array), {path.back()}, value));
  }
  if (whole.group() == nullptr) {
    if (value.group() != nullptr) fail("'{}' is one array, not a group", name);
    if (!is_own_name(whole.array(), name))
      return with_coordinate(whole.array(), name, value.array());
    Variable replacement = ops::strong(value.array());
    replacement.set_name(Variable(whole.array()).name());
    return replacement.values();
  }
  Bundle group = *whole.group();
  if (value.group() != nullptr) {
    group.set(name, *value.group());
  } else {
    group.set(name, value.array());
  }
  return group;
}

Flow without_member(const Flow& whole, const Path& path) {
  if (const std::optional<Path> array = array_above(whole, path)) {
    return with_member(whole, *array, without_member(member_of(whole, *array), {path.back()}));
  }
  const std::string name = name_for(whole, path);
  if (whole.group() == nullptr) {
    if (is_own_name(whole.array(), name))
      fail("'{}' is the only array, so nothing would be left", name);
    if (!whole.array().coordinates().contains(name)) fail_without_member(whole, name);
    return with_coordinate(whole.array(), name, std::nullopt);
  }
  Bundle group = *whole.group();
  if (!group.remove(name)) fail_without_member(whole, name);
  return group;
}

Flow gathered(const std::vector<std::pair<std::string, Flow>>& members, const Flow* like) {
  Bundle group =
      like != nullptr && like->group() != nullptr ? like->group()->emptied() : Bundle(nxa::Group());
  for (const auto& [name, value] : members) {
    if (value.group() != nullptr) {
      group.set(name, *value.group());
    } else {
      group.add(name, value.array());
    }
  }
  return group;
}

void require_common_names(std::span<const Bundle* const> groups) {
  std::set<std::string> lonely;
  for (const Bundle* group : groups) {
    for (const auto& [name, variable] : group->group().variables) {
      if (!group->is_chosen(name)) continue;
      const auto has_it = [&](const Bundle* other) {
        return other->group().variables.contains(name);
      };
      if (!std::ranges::all_of(groups, has_it)) lonely.insert(name);
    }
  }
  if (lonely.empty()) return;
  BriefList list;
  for (const std::string& name : lonely) list.add(fmt::format("'{}'", name));
  fail("groups meet by name, but only one side has {}; pick members with {{...}} or del(...)",
       list.text());
}

}  // namespace nxa::pipeline
