#include "formats/torch/attribute_maker.hpp"

#include <utility>

#include "attributes/attributes.hpp"
#include "attributes/json_text.hpp"

namespace nxa::torch {

std::optional<Attribute::Value> AttributeMaker::single(const Value& value) {
  std::optional<Attribute::Value> found = single_value(pickle_, value);
  if (const auto* text = found ? std::get_if<std::string>(&*found) : nullptr) {
    trail_.charge(std::ssize(*text));
  }
  return found;
}

std::optional<Attribute::Value> AttributeMaker::plain_value(const Value& value) {
  if (std::optional<Attribute::Value> found = single(value)) return found;
  std::string json;
  const std::int64_t before = wide_integers_;
  if (!append_json(value, json)) return std::nullopt;
  // An array of floats would round them.
  return wide_integers_ > before ? JsonText{std::move(json)} : parse_attribute_value(json);
}

std::optional<std::string> AttributeMaker::key_of(const Value& value) {
  if (const auto* index = std::get_if<std::int64_t>(&value)) return std::to_string(*index);
  const std::optional<Attribute::Value> key = plain_value(value);
  if (!key) return std::nullopt;
  const auto* text = std::get_if<std::string>(&*key);
  return text != nullptr ? *text : to_json(*key);
}

bool AttributeMaker::append_json(const Value& value, std::string& json) {
  const std::size_t before = json.size();
  // A list may have millions of these two.
  if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    json += std::to_string(*integer);
    wide_integers_ += *integer > max_elements || *integer < -max_elements ? 1 : 0;
  } else if (const auto* real = std::get_if<double>(&value)) {
    float_text_.append(reinterpret_cast<const std::byte*>(real), json);
  } else if (const std::optional<Attribute::Value> found = single(value)) {
    json += to_json(*found);
    wide_integers_ += object_in(value, Object::Kind::big_integer) != nullptr ? 1 : 0;
  } else {
    const Object* object = object_in(value);
    if (!not_plain_.contains(object) && append_container(value, json)) return true;
    not_plain_.insert(object);
    return false;
  }
  trail_.charge(std::int64_t(json.size() - before));
  return true;
}

bool AttributeMaker::append_container(const Value& value, std::string& json) {
  const auto container = trail_.obstacle_for(value).empty() ? trail_.open(value) : std::nullopt;
  if (!container) return false;
  const Trail::Visit visit(trail_, value);
  const std::vector<Value>& items = container->items;
  json += container->has_keys ? '{' : '[';
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) json += ", ";
    if (container->has_keys) {
      const std::optional<std::string> key = key_of(items[i++]);
      if (!key) return false;
      append_json_string(json, *key);
      json += ": ";
      trail_.charge(std::ssize(*key));
    }
    if (!append_json(items[i], json)) return false;
  }
  json += container->has_keys ? '}' : ']';
  return true;
}

}  // namespace nxa::torch
