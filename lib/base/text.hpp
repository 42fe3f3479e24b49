// Small helpers for the words that users type and read.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace nxa {

/// `text` with its control characters, and bytes that are not UTF-8, as escapes such as \x1b.
[[nodiscard]] std::string printable(std::string_view text);

/// The columns that printable `text` takes.
[[nodiscard]] int columns_of(std::string_view text);

/// The bytes of the UTF-8 character that `text` starts with; 1 if it starts with another byte.
[[nodiscard]] int character_bytes(std::string_view text);

/// `text` with its ASCII letters in lower case.
[[nodiscard]] std::string lower_case(std::string_view text);

/// "; did you mean 'sqrt'?" if one of `known` is a likely spelling of `word`, else "".
[[nodiscard]] std::string suggestion(std::string_view word,
                                     std::span<const std::string_view> known);

/// "1,234,567"
[[nodiscard]] std::string grouped(std::int64_t count);

/// "1 array", "2 passes"
[[nodiscard]] std::string counted(std::int64_t count, std::string_view noun);

/// "512 B", "1.5 MiB"
[[nodiscard]] std::string size_text(std::int64_t bytes);

}  // namespace nxa
