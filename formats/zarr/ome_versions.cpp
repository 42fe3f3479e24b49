#include "formats/zarr/ome_versions.hpp"

#include <vector>

#include "attributes/json_text.hpp"
#include "base/names.hpp"
#include "formats/format/ome.hpp"

namespace nxa::zarr {
namespace {

/// Of an object, or of each in a list.
std::string text_with_version(const JsonValue& value, std::optional<std::string_view> version) {
  if (value.type() == JsonValue::Type::list) {
    std::vector<std::string> items;
    for (const JsonValue& item : value.list()) items.push_back(text_with_version(item, version));
    return json_list(items);
  }
  if (value.type() != JsonValue::Type::object) return json_text(value);
  JsonMembers members;
  for (const JsonValue& member : value.members()) {
    if (member.key() != "version") members.emplace_back(member.key(), json_text(member));
  }
  if (version) members.emplace_back("version", json_string(*version));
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
    members.emplace_back(key, text_with_version(*value, std::nullopt));
    remove_attribute(attributes, key);
  }
  if (members.size() > 1) attributes.push_back({"ome", JsonText{json_object(members)}});
}

void downgrade_ome(Attributes& attributes) {
  const std::optional<JsonValue> ome = json_in(find_attribute(attributes, "ome"));
  if (!ome || ome->type() != JsonValue::Type::object) return;
  const std::optional<JsonValue> version = ome->find("version");
  if (!version || version->text() != "0.5") return;
  remove_attribute(attributes, "ome");
  for (const JsonValue& member : ome->members()) {
    if (member.key() == "version") continue;
    set_attribute(attributes,
                  {std::string(member.key()), JsonText{text_with_version(member, "0.4")}});
  }
}

}  // namespace nxa::zarr
