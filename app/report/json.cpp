#include "app/report/json.hpp"

#include "attributes/json_text.hpp"
#include "kernels/number_text.hpp"

namespace nxa::app {

Json::Json(double number) : text_() {
  NumberText(Dtype::float64, NumberStyle::json)
      .append(reinterpret_cast<std::byte*>(&number), text_);
}

Json::Json(float number) : text_() {
  NumberText(Dtype::float32, NumberStyle::json)
      .append(reinterpret_cast<std::byte*>(&number), text_);
}

Json::Json(std::string_view text) : text_(json_string(text)) {}

Json::Json(const Attributes& attributes) : text_(to_json(attributes)) {}

Json Json::names(const std::vector<std::string>& names) {
  std::vector<Json> items;
  items.reserve(names.size());
  for (const std::string& name : names) items.push_back(name.empty() ? Json() : Json(name));
  return list(items);
}

Json Json::list(const std::vector<Json>& items) {
  std::vector<std::string> texts;
  texts.reserve(items.size());
  for (const Json& item : items) texts.push_back(item.text_);
  return verbatim(json_list(texts));
}

Json Json::object(const Members& members) {
  JsonMembers texts;
  for (const auto& [name, value] : members) texts.emplace_back(name, value.text_);
  return verbatim(json_object(texts));
}

Json Json::verbatim(std::string text) {
  Json json;
  json.text_ = std::move(text);
  return json;
}

}  // namespace nxa::app
