#include "formats/format/format.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace nxa {

Contents Reader::walk(const std::string& name, const Visit& visit) {
  Contents contents = list(name);
  for (const ArrayInfo& info : contents.arrays) {
    if (const std::optional<OpenArray> array = open(info.name)) visit(*array);
  }
  return contents;
}

bool Format::has_suffix(std::string_view path) const {
  // A shell completes a folder's name with a slash.
  const std::string lower = lower_case(path.substr(0, path.find_last_not_of('/') + 1));
  return std::ranges::any_of(suffixes, [&](auto suffix) { return lower.ends_with(suffix); });
}

}  // namespace nxa
