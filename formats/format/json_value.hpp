// The JSON in which formats keep their metadata. These errors do not name the file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "attributes/attributes.hpp"
#include "nxa/dims.hpp"

namespace nxa {

class InputFile;

inline constexpr std::int64_t max_json_bytes = 100'000'000;
inline constexpr std::int64_t max_json_values = 5'000'000;
inline constexpr int max_json_nesting = 64;

/// The accessors throw Damage, naming the key, for a value of another type.
struct JsonValue {
  enum class Type { null, boolean, number, string, list, object };

  Type type = Type::null;
  std::string key;               ///< Of a member of an object.
  std::string text;              ///< A string's content, or how a number or boolean is spelled.
  std::vector<JsonValue> items;  ///< Of a list, or an object's members in their order.

  /// The last member of that name; null if there is none, or if its value is null.
  [[nodiscard]] const JsonValue* find(std::string_view name) const;
  [[nodiscard]] const JsonValue& at(std::string_view name) const;

  [[nodiscard]] const std::string& string() const;
  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] const std::vector<JsonValue>& list() const;
  [[nodiscard]] const std::vector<JsonValue>& members() const;

  /// A list of integers. Throws Error past a layout's limits.
  [[nodiscard]] Dims shape() const;
};

/// Throws Error if a text of that size is past the limit, before it is read.
void check_json_size(std::int64_t bytes);

/// Also takes NaN, Infinity and -Infinity as numbers, which Python writes. Throws Damage if the
/// text is not JSON, and Error past the limits above.
[[nodiscard]] JsonValue parse_json(std::string_view text);

/// The same for the `bytes` of a file from `offset` on.
[[nodiscard]] JsonValue parse_json(InputFile& file, std::int64_t offset, std::int64_t bytes);

/// On one line, with the numbers as they were spelled.
[[nodiscard]] std::string json_text(const JsonValue& value);

/// An object's members, as parse_attribute_value() reads them.
[[nodiscard]] Attributes attributes_of(const JsonValue& object);

}  // namespace nxa
