#include "formats/format/additions.hpp"

#include <map>
#include <string>

#include "base/fail.hpp"
#include "base/names.hpp"

namespace nxa {

void refuse_existing_array(std::string_view file, std::string_view name) {
  fail("{}: the array exists; give {} to replace it", label_of(file, name), Setting::overwrite);
}

bool merge_attributes(Attributes& held, const Attributes& added, bool overwrite) {
  std::map<std::string, std::size_t> places;
  for (std::size_t i = 0; i < held.size(); ++i) places[held[i].name] = i;
  bool complete = true;
  for (const Attribute& attribute : added) {
    const auto [place, is_new] = places.try_emplace(attribute.name, held.size());
    if (is_new) {
      held.push_back(attribute);
    } else if (overwrite) {
      held[place->second] = attribute;
    } else if (to_json(held[place->second].value) != to_json(attribute.value)) {
      complete = false;
    }
  }
  return complete;
}

}  // namespace nxa
