#include "formats/zarr/ome_upgrade.hpp"

#include <vector>

#include "attributes/json_text.hpp"
#include "base/names.hpp"
#include "formats/format/ome.hpp"

namespace nxa::zarr {
namespace {

/// Of an object, or of each in a list.
std::string text_without_version(const JsonValue& value) {
  if (value.type() == JsonValue::Type::list) {
    std::vector<std::string> items;
    for (const JsonValue& item : value.list()) items.push_back(text_without_version(item));
    return json_list(items);
  }
  if (value.type() != JsonValue::Type::object) return json_text(value);
  JsonMembers members;
  for (const JsonValue& member : value.members()) {
    if (member.key() != "version") members.emplace_back(member.key(), json_text(member));
  }
  return json_object(members);
}

}  // namespace

void upgrade_ome(Attributes& attributes, const std::string& name) {
  if (find_attribute(attributes, "ome") != nullptr) return;
  std::vector<std::string_view> keys{"plate", "well", "bioformats2raw.layout"};
  if (!ome_image(attributes).levels.empty()) keys = {"multiscales", "omero", "image-label"};
  if (name.empty() || last_part(name) == "labels") keys.emplace_back("labels");
  if (last_part(name) == "OME") keys.emplace_back("series");

  JsonMembers members{{"version", json_string("0.5")}};
  for (const std::string_view key : keys) {
    const std::optional<JsonValue> value = json_in(find_attribute(attributes, key));
    if (!value) continue;
    members.emplace_back(key, text_without_version(*value));
    remove_attribute(attributes, key);
  }
  if (members.size() > 1) attributes.push_back({"ome", JsonText{json_object(members)}});
}

}  // namespace nxa::zarr
