#include "formats/format/ome.hpp"

#include "base/fail.hpp"
#include "base/names.hpp"

namespace nxa {
namespace {

std::vector<std::string> ome_axis_names(const std::optional<JsonValue>& axes) {
  std::vector<std::string> names;
  if (!axes) return names;
  for (const JsonValue& axis : axes->list()) {
    names.push_back((axis.type() == JsonValue::Type::string ? axis : axis.at("name")).string());
  }
  return names;
}

}  // namespace

OmeImage ome_image(const Attributes& group) try {
  const std::optional<JsonValue> ome = json_in(find_attribute(group, "ome"));
  const std::optional<JsonValue> pyramids =
      ome ? ome->find("multiscales") : json_in(find_attribute(group, "multiscales"));
  if (!pyramids) return {};
  OmeImage image;
  for (const JsonValue& pyramid : pyramids->list()) {
    const std::optional<JsonValue> version = ome.value_or(pyramid).find("version");
    const std::optional<JsonValue> axes = pyramid.find("axes");
    image.version = version ? version->text() : "0.4";
    // Pyramids of maps have "multiscales" too.
    if (!axes && image.version != "0.1" && image.version != "0.2") return {};
    for (const JsonValue& level : pyramid.at("datasets").list()) {
      image.levels[clean_name(level.at("path").string())] = ome_axis_names(axes);
    }
  }
  return image;
} catch (const Error&) {
  return {};
}

void remove_ome_image(Attributes& group) {
  for (const char* name : {"ome", "multiscales", "omero", "image-label"}) {
    remove_attribute(group, name);
  }
}

std::string false_ome_metadata(const std::string& group, const std::string& level) {
  return fmt::format(
      "the OME metadata{} (false once its level '{}' is missing, or has another "
      "shape or other axes)",
      group.empty() ? "" : fmt::format(" of '{}'", group), level);
}

std::optional<JsonValue> json_in(const Attribute* attribute) {
  if (attribute == nullptr) return std::nullopt;
  const Attribute::Value value = unshelved({*attribute})[0].value;
  const auto* text = std::get_if<std::string>(&value);
  if (text != nullptr && !is_json(*text)) return std::nullopt;
  return parse_json(text != nullptr ? *text : to_json(value));
}

}  // namespace nxa
