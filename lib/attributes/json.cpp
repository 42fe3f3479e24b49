// Between attributes and JSON.
#include <algorithm>
#include <charconv>
#include <iterator>
#include <optional>
#include <utility>

#include "attributes/attributes.hpp"
#include "attributes/json_text.hpp"
#include "attributes/json_value.hpp"
#include "attributes/numbers.hpp"
#include "base/text.hpp"
#include "kernels/number_text.hpp"
#include "nxa/error.hpp"

namespace nxa {
namespace {

using Type = JsonValue::Type;
using Leaves = std::vector<JsonValue>;

/// JSON has no non-finite numbers, so they stand as strings among the others.
bool is_text(const JsonValue& value) {
  return value.type() == Type::string || value.is_non_finite();
}

bool is_finite_number(const JsonValue& value) {
  return value.type() == Type::number && !value.is_non_finite();
}

template <class Integer>
std::optional<Integer> integer_in(const JsonValue& value) {
  if (value.type() != Type::number) return std::nullopt;
  const std::string text = value.text();
  Integer number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  return stop == end && error == std::errc() ? std::optional(number) : std::nullopt;
}

bool is_integer(const JsonValue& value) {
  return integer_in<std::int64_t>(value) || integer_in<std::uint64_t>(value);
}

std::optional<std::uint8_t> boolean_in(const JsonValue& value) {
  if (value.type() != Type::boolean) return std::nullopt;
  return value.text() == "true";
}

std::optional<double> float_in(const JsonValue& value) {
  const std::string text = value.text();
  if (value.type() != Type::number && text != "NaN" && text != "Infinity" && text != "-Infinity") {
    return std::nullopt;
  }
  double number = text.starts_with('-') ? -0.0 : 0.0;  // It stays so if the number underflows.
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

/// Nothing unless `element_in` takes every leaf.
template <class Element>
std::optional<Array> array_of_leaves(Dtype dtype, const Dims& shape, const Leaves& leaves,
                                     std::optional<Element> (*element_in)(const JsonValue&)) {
  std::vector<Element> elements;
  for (const JsonValue& leaf : leaves) {
    const std::optional<Element> element = element_in(leaf);
    if (!element) return std::nullopt;
    elements.push_back(*element);
  }
  return array_of(dtype, shape, elements);
}

/// Nothing unless `value` is a rectangle of numbers or of booleans that one dtype holds.
std::optional<Array> numbers_of(const JsonValue& value) {
  Dims shape;
  Leaves leaves{value};
  while (!leaves.empty() && leaves.front().type() == Type::list) {
    if (shape.size() == max_rank) return std::nullopt;
    Leaves items = leaves.front().list();
    shape.push_back(std::ssize(items));
    for (const JsonValue& list : std::span(leaves).subspan(1)) {
      if (list.type() != Type::list) return std::nullopt;
      Leaves more = list.list();
      if (std::ssize(more) != shape.back()) return std::nullopt;
      std::ranges::move(more, std::back_inserter(items));
    }
    leaves = std::move(items);
  }
  const auto as = [&](Dtype dtype, auto element_in) {
    return array_of_leaves(dtype, shape, leaves, element_in);
  };
  if (auto array = as(Dtype::int64, integer_in<std::int64_t>)) return array;
  if (auto array = as(Dtype::uint64, integer_in<std::uint64_t>)) return array;
  if (auto array = as(Dtype::boolean, boolean_in)) return array;
  if (std::ranges::all_of(leaves, is_integer) || std::ranges::none_of(leaves, is_finite_number)) {
    return std::nullopt;
  }
  return as(Dtype::float64, float_in);
}

/// Nothing for a value that is neither text nor numbers.
std::optional<Attribute::Value> plain_value(const JsonValue& value) {
  if (value.type() == Type::string) return value.string();
  if (value.is_non_finite()) return array_of_leaves(Dtype::float64, {}, {value}, float_in);
  if (std::optional<Array> numbers = numbers_of(value)) return *std::move(numbers);
  if (value.type() != Type::list) return std::nullopt;
  std::vector<std::string> texts;
  for (const JsonValue& item : value.list()) {
    if (!is_text(item)) return std::nullopt;
    texts.push_back(item.text());
  }
  return texts;
}

/// Keeps its spaces and escapes, which parsing it would not.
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

Attribute::Value parse_attribute_value(std::string_view text) try {
  if (!is_json(text)) return std::string(text);
  std::optional<Attribute::Value> plain = plain_value(parse_json(text));
  return plain ? *std::move(plain) : JsonText{std::string(text)};
} catch (const Error&) {
  return JsonText{std::string(text)};  // It is past the limits of a tree.
}

Attributes attributes_of(const JsonValue& object) {
  Attributes attributes;
  for (const JsonValue& member : object.members()) {
    std::optional<Attribute::Value> value = plain_value(member);
    if (!value) value = JsonText{json_text(member, /*quote_non_finite=*/true)};
    attributes.push_back({std::string(member.key()), *std::move(value)});
  }
  return attributes;
}

std::string to_json(const Attribute::Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return json_string(*text);
  if (const auto* array = std::get_if<Array>(&value)) return nested_list(*array, NumberStyle::json);
  if (const auto* json = std::get_if<JsonText>(&value)) return on_one_line(json->text);
  if (const auto* shelved = std::get_if<Shelved>(&value)) return to_json(shelved->load().value);
  std::vector<std::string> items = std::get<std::vector<std::string>>(value);
  for (std::string& item : items) item = json_string(item);
  return json_list(items);
}

std::string to_json(const Attributes& attributes) {
  JsonMembers members;
  for (const auto& [name, value] : attributes) members.emplace_back(name, to_json(value));
  return json_object(members);
}

}  // namespace nxa
