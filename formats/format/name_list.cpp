#include "formats/format/name_list.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"

namespace nxa {
namespace {

/// Past this, a name's groups would take memory with the square of its length.
constexpr int deepest_group = 64;

}  // namespace

void check_depth(std::string_view file, std::string_view name) {
  if (std::ranges::count(name, '/') <= max_group_depth) return;
  fail("{}: groups are nested deeper than the limit of {}", file, max_group_depth);
}

void sort_by_name(Contents& contents) {
  std::ranges::sort(contents.groups, {}, &GroupInfo::name);
  if (!std::ranges::is_sorted(contents.arrays, {}, &ArrayInfo::name)) {
    std::ranges::sort(contents.arrays, {}, &ArrayInfo::name);
  }
  std::ranges::sort(contents.unsupported, {}, &Unsupported::name);
}

void complete_listing(Contents& contents, const std::string& name, Attributes root_attributes) {
  sort_by_name(contents);

  std::set<std::string_view> groups;
  const auto add_groups_of = [&](std::string_view member) {
    std::size_t slash = member.find('/', name.size());
    for (int depth = 0; slash != member.npos && depth < deepest_group; ++depth) {
      groups.insert(member.substr(0, slash));
      slash = member.find('/', slash + 1);
    }
  };
  for (const ArrayInfo& array : contents.arrays) add_groups_of(array.name);
  for (const Unsupported& object : contents.unsupported) add_groups_of(object.name);
  for (const ArrayInfo& array : contents.arrays) groups.erase(array.name);

  if (name.empty()) contents.groups.push_back({"", std::move(root_attributes)});
  for (const std::string_view group : groups) contents.groups.push_back({std::string(group)});
}

void warn_of_cleaned(std::string_view file, const std::vector<std::string_view>& stored,
                     const ReadOptions& options) {
  if (!options.warn || options.list_only) return;
  const auto changes = [](std::string_view name) { return clean_name(name) != name; };
  const auto first = std::ranges::find_if(stored, changes);
  if (first == stored.end()) return;
  options.warn(
      fmt::format("{}: names lose a leading, trailing or repeated '/', so '{}' becomes '{}'", file,
                  *first, clean_name(*first)));
}

}  // namespace nxa
