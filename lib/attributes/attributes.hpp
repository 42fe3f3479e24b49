#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "nxa/attribute.hpp"

namespace nxa {

/// The attribute's text; "" if it is absent or holds none.
[[nodiscard]] std::string text_of(const Attributes& attributes, std::string_view name);

/// Whether they are of one type, and numbers have the same bits.
[[nodiscard]] bool same_value(const Attribute::Value& a, const Attribute::Value& b);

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
