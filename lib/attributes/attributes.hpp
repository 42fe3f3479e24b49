#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "nxa/array.hpp"

namespace nxa {

/// A valid JSON value that is neither text nor numbers, such as an object.
struct JsonText {
  std::string text;
};

struct Attribute;

/// In a listing, a large value that waits outside memory. Writers take none; see unshelved().
struct Shelved {
  std::function<Attribute()> load;  ///< Gives it without its name.
};

struct Attribute {
  /// Numbers keep their dtype in a C-contiguous Array; a single one has rank 0.
  using Value = std::variant<std::string, std::vector<std::string>, Array, JsonText, Shelved>;

  std::string name;
  Value value;
};

using Attributes = std::vector<Attribute>;

/// Null if there is none of that name.
[[nodiscard]] const Attribute* find_attribute(const Attributes& attributes, std::string_view name);

/// Replaces the attribute of the same name, or appends it.
void set_attribute(Attributes& attributes, Attribute attribute);

/// Takes text that spells a number too: JSON has no NaN, and some writers store numbers as text.
[[nodiscard]] std::optional<Array> numbers_in(const Attribute::Value& value);

/// An attribute's numbers as another dtype. A cast that loses range is an error.
[[nodiscard]] Array cast_numbers(const Array& numbers, Dtype dtype);

/// What `text` means as JSON, or else the text itself. Integers become int64 (uint64 if they must),
/// other numbers float64, and evenly nested lists of them one array.
[[nodiscard]] Attribute::Value parse_attribute_value(std::string_view text);

class JsonValue;

/// An object's members, each read in that way.
[[nodiscard]] Attributes attributes_of(const JsonValue& object);

/// One line of valid JSON, in UTF-8. Non-finite numbers are the strings "NaN", "Infinity" and
/// "-Infinity", and a complex number is [re, im].
[[nodiscard]] std::string to_json(const Attribute::Value& value);

/// An object with a member for each attribute.
[[nodiscard]] std::string to_json(const Attributes& attributes);

}  // namespace nxa
