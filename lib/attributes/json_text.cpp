#include "attributes/json_text.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "attributes/json_value.hpp"

namespace nxa {

std::string json_string(std::string_view text) {
  std::string json;
  append_json_string(json, text);
  return json;
}

void append_json_string(std::string& json, std::string_view text) {
  const auto needs_no_escape = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, needs_no_escape)) {
    json += '"';
    json += text;
    json += '"';
  } else {
    const auto replace = JsonValue::Tree::error_handler_t::replace;
    json += JsonValue::Tree(text).dump(-1, ' ', /*ensure_ascii=*/true, replace);
  }
}

std::string json_list(const std::vector<std::string>& items) {
  std::string json = "[";
  for (const std::string& item : items) {
    if (json.size() > 1) json += ", ";
    json += item;
  }
  json += ']';
  return json;
}

std::string json_object(const JsonMembers& members) {
  std::string json = "{";
  for (const auto& [name, value] : members) {
    if (json.size() > 1) json += ", ";
    append_json_string(json, name);
    json += ": ";
    json += value;
  }
  json += '}';
  return json;
}

std::string json_text(const JsonValue& value, bool quote_non_finite) {
  if (value.type() == JsonValue::Type::list) {
    std::vector<std::string> items;
    for (const JsonValue& item : value.list()) items.push_back(json_text(item, quote_non_finite));
    return json_list(items);
  }
  if (value.type() == JsonValue::Type::object) {
    JsonMembers members;
    for (const JsonValue& member : value.members()) {
      members.emplace_back(member.key(), json_text(member, quote_non_finite));
    }
    return json_object(members);
  }
  const bool quoted =
      value.type() == JsonValue::Type::string || (quote_non_finite && value.is_non_finite());
  return quoted ? json_string(value.text()) : value.text();
}

}  // namespace nxa
