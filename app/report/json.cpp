#include "app/report/json.hpp"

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

Json::Json(std::string_view text) : text_(to_json(Attribute::Value(std::string(text)))) {}

Json::Json(const Attributes& attributes) : text_(to_json(attributes)) {}

Json Json::list(const std::vector<Json>& items) {
  std::string text;
  for (const Json& item : items) text += (text.empty() ? "" : ", ") + item.text_;
  return verbatim('[' + text + ']');
}

Json Json::object(const Members& members) {
  std::string text;
  for (const auto& [name, value] : members) {
    text += (text.empty() ? "" : ", ") + Json(name).text_ + ": " + value.text_;
  }
  return verbatim('{' + text + '}');
}

Json Json::verbatim(std::string text) {
  Json json;
  json.text_ = std::move(text);
  return json;
}

}  // namespace nxa::app
