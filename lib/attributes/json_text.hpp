// Writing JSON. It is put together as text, so that numbers keep the digits that they were read
// with, or get those that nxa prints everywhere else. All of it is one line of ASCII.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace nxa {

class JsonValue;

/// Names, with the JSON of their values.
using JsonMembers = std::vector<std::pair<std::string_view, std::string>>;

/// No control character in it can reach a terminal. Bytes that are not UTF-8 become U+FFFD.
[[nodiscard]] std::string json_string(std::string_view text);
void append_json_string(std::string& json, std::string_view text);

/// Each of `items` is JSON.
[[nodiscard]] std::string json_list(const std::vector<std::string>& items);
[[nodiscard]] std::string json_object(const JsonMembers& members);

/// NaN and Infinity are written as Python does, unless they are to be strings.
[[nodiscard]] std::string json_text(const JsonValue& value, bool quote_non_finite = false);

}  // namespace nxa
