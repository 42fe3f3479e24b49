#include "group/choice.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/brief_list.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "group/coordinates.hpp"
#include "group/each.hpp"
#include "group/selection.hpp"

namespace nxa {
namespace {

std::string_view word_for(Kind kind) {
  constexpr std::array<std::string_view, 4> words{"bool", "int", "float", "complex"};
  return words.at(std::size_t(kind));
}

std::set<std::string> label_names(const Group& group) {
  std::set<std::string> names = group.coordinate_names();
  names.merge(index_names(group));
  return names;
}

}  // namespace

std::set<std::string> chosen_names(const Group& group, const Choice& choice) {
  require_matches(group, choice.names.include, Setting::where);
  for (const auto& [name, object] : group.carried) {
    if (object.numeric && choice.names.takes(group, name))
      fail_unreadable(group.label(name), object);
  }
  const std::set<std::string> labels = label_names(group);
  const auto is_named = [&](const std::string& name) {
    return std::ranges::any_of(choice.names.include, [&](const std::string& pattern) {
      return pattern == name || clean_name(pattern) == group.full_name(name);
    });
  };
  std::set<std::string> chosen;
  BriefList spared;
  for (const auto& [name, variable] : group.variables) {
    const Kind kind = kind_of(variable.values().dtype());
    if (is_text(variable) && (!choice.kinds.empty() || !(is_named(name) || group.is_array())))
      continue;
    if (!choice.kinds.empty() && std::ranges::count(choice.kinds, kind) == 0) continue;
    if (!choice.names.takes(group, name)) continue;
    if (labels.contains(name) && !is_named(name)) {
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

std::set<std::string> data_names(const Group& group) {
  const std::set<std::string> labels = label_names(group);
  std::set<std::string> names;
  for (const auto& [name, variable] : group.variables) {
    if (!labels.contains(name)) names.insert(names.end(), name);
  }
  return names;
}

}  // namespace nxa
