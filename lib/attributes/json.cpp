#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "attributes/attributes.hpp"
#include "attributes/numbers.hpp"
#include "base/text.hpp"
#include "kernels/number_text.hpp"

namespace nxa {
namespace {

using Json = nlohmann::json;
using Leaves = std::vector<const Json*>;

template <class Element>
Array array_of_leaves(Dtype dtype, const Dims& shape, const Leaves& leaves) {
  std::vector<Element> elements;
  elements.reserve(leaves.size());
  for (const Json* leaf : leaves) {
    elements.push_back(leaf->is_boolean() ? Element(leaf->get<bool>()) : leaf->get<Element>());
  }
  return array_of(dtype, shape, elements);
}

/// JSON has no such numbers, so they stand as strings among the others.
bool spells_non_finite(const Json& value) {
  return value == "NaN" || value == "Infinity" || value == "-Infinity";
}

std::optional<Array> floats_of(const Dims& shape, const Leaves& leaves) {
  if (std::ranges::none_of(leaves, &Json::is_number)) return std::nullopt;
  std::vector<double> floats;
  for (const Json* leaf : leaves) {
    if (!leaf->is_number() && !spells_non_finite(*leaf)) return std::nullopt;
    floats.push_back(leaf->is_number() ? leaf->get<double>() : std::stod(leaf->get<std::string>()));
  }
  return array_of(Dtype::float64, shape, floats);
}

bool fits_int64(const Json* value) {
  return value->is_number_unsigned()
             ? value->get<std::uint64_t>() <= std::numeric_limits<std::int64_t>::max()
             : value->is_number_integer();
}

/// Nothing unless `value` is a rectangle of numbers or of booleans that one dtype holds.
std::optional<Array> numbers_of(const Json& value) {
  Dims shape;
  Leaves leaves{&value};
  while (!leaves.empty() && leaves.front()->is_array()) {
    if (shape.size() == max_rank) return std::nullopt;
    shape.push_back(static_cast<std::int64_t>(leaves.front()->size()));
    Leaves items;
    for (const Json* list : leaves) {
      if (!list->is_array() || list->size() != leaves.front()->size()) return std::nullopt;
      for (const Json& item : *list) items.push_back(&item);
    }
    leaves = std::move(items);
  }
  const auto all = [&](auto test) { return std::ranges::all_of(leaves, test); };
  if (all(fits_int64)) return array_of_leaves<std::int64_t>(Dtype::int64, shape, leaves);
  if (all(&Json::is_number_unsigned)) {
    return array_of_leaves<std::uint64_t>(Dtype::uint64, shape, leaves);
  }
  if (all(&Json::is_boolean)) return array_of_leaves<std::uint8_t>(Dtype::boolean, shape, leaves);
  return all(&Json::is_number_integer) ? std::nullopt : floats_of(shape, leaves);
}

/// In ASCII alone, so that no control character reaches a terminal.
std::string json_string(std::string_view text) {
  return Json(text).dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

/// Keeps the digits of its numbers, which parsing it would round.
std::string on_one_line(std::string_view json) {
  if (json.starts_with("\xef\xbb\xbf")) json.remove_prefix(3);
  std::string line;
  while (!json.empty()) {
    const std::string_view character = json.substr(0, character_bytes(json));
    json.remove_prefix(character.size());
    const auto first = static_cast<unsigned char>(character[0]);
    if (first < 0x7f) {
      line += first < ' ' ? ' ' : character[0];  // Those stand only between tokens.
    } else {
      const std::string escape = json_string(character);
      line.append(escape, 1, escape.size() - 2);
    }
  }
  return line;
}

}  // namespace

bool is_json(std::string_view text) { return text.find('\0') == text.npos && Json::accept(text); }

Attribute::Value parse_attribute_value(std::string_view text) {
  if (!is_json(text)) return std::string(text);
  const Json value = Json::parse(text);
  if (value.is_string()) return value.get<std::string>();
  if (std::optional<Array> numbers = numbers_of(value)) return *std::move(numbers);
  const auto is_string = [](const Json& item) { return item.is_string(); };
  if (value.is_array() && std::all_of(value.begin(), value.end(), is_string)) {
    return value.get<std::vector<std::string>>();
  }
  return JsonText{std::string(text)};
}

std::string to_json(const Attribute::Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return json_string(*text);
  if (const auto* array = std::get_if<Array>(&value)) return nested_list(*array, NumberStyle::json);
  if (const auto* json = std::get_if<JsonText>(&value)) return on_one_line(json->text);
  if (const auto* shelved = std::get_if<Shelved>(&value)) return to_json(shelved->load().value);
  std::string items;
  for (const std::string& text : std::get<std::vector<std::string>>(value)) {
    items += (items.empty() ? "" : ", ") + json_string(text);
  }
  return '[' + items + ']';
}

std::string to_json(const Attributes& attributes) {
  std::string members;
  for (const auto& [name, value] : attributes) {
    members +=
        fmt::format("{}{}: {}", members.empty() ? "" : ", ", json_string(name), to_json(value));
  }
  return '{' + members + '}';
}

}  // namespace nxa
