#include "formats/files/selection.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <clocale>
#include <set>

#include "base/fail.hpp"
#include "base/names.hpp"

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

/// The groups above any of `objects`.
template <class Objects>
void add_holders(std::set<std::string>& groups, const Objects& objects) {
  for (const auto& object : objects) {
    std::string name = object.name;
    while (!name.empty()) {
      name = parent_name(name);
      if (!groups.insert(name).second) break;
    }
  }
}

}  // namespace

bool matches(const std::string& glob, const std::string& name, std::string_view top) {
  if (glob.starts_with('/')) return fits(&glob[1], name.c_str());
  const bool below_top = !top.empty() && name.size() > top.size() && is_within(name, top);
  return fits(glob.c_str(), name.c_str()) ||
         (below_top && fits(glob.c_str(), &name[top.size() + 1]));
}

bool Selection::takes(const Input& input, const std::string& name) const {
  const std::string top = input.name.value_or("");
  const auto fits_name = [&](const std::string& glob) { return matches(glob, name, top); };
  return (include.empty() || std::ranges::any_of(include, fits_name)) &&
         std::ranges::none_of(exclude, fits_name);
}

Contents Selection::of(const Input& input, Contents contents) const {
  require_matches(input, contents);
  return filter(input, std::move(contents));
}

void Selection::require_matches(const Input& input, const Contents& contents,
                                std::string_view flag) const {
  const std::string top = input.name.value_or("");
  for (const std::string& glob : include) {
    const auto fits_it = [&](const auto& object) { return matches(glob, object.name, top); };
    if (std::ranges::any_of(contents.arrays, fits_it)) continue;
    if (std::ranges::any_of(contents.unsupported, fits_it)) continue;
    const std::string advice = std::ranges::any_of(contents.groups, fits_it)
                                   ? fmt::format("for the arrays of a group, write '{}/*'", glob)
                                   : "a pattern must fit the whole name, as `nxa info` shows it";
    fail("{}: {} '{}' matches no array; {}", input.label(top), flag, glob, advice);
  }
}

Contents Selection::filter(const Input& input, Contents contents) const {
  if (takes_all()) return contents;
  std::set<std::string> filled;
  add_holders(filled, contents.groups);
  add_holders(filled, contents.arrays);
  add_holders(filled, contents.unsupported);

  const auto is_left = [&](const auto& object) { return !takes(input, object.name); };
  std::erase_if(contents.arrays, is_left);
  std::erase_if(contents.unsupported, is_left);

  std::set<std::string> kept;
  std::vector<GroupInfo> empty_groups;
  for (const GroupInfo& group : contents.groups) {
    if (!filled.contains(group.name) && !is_left(group)) empty_groups.push_back({group.name});
  }
  add_holders(kept, empty_groups);
  add_holders(kept, contents.arrays);
  add_holders(kept, contents.unsupported);
  for (const GroupInfo& group : empty_groups) kept.insert(group.name);
  kept.insert(input.name.value_or(""));
  std::erase_if(contents.groups, [&](const auto& group) { return !kept.contains(group.name); });
  std::erase_if(contents.unread_attributes, [&](const Unsupported& attribute) {
    return is_left(attribute) && !kept.contains(attribute.name);
  });
  return contents;
}

}  // namespace nxa
