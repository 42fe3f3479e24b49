// Small helpers for the words that users type and read.
//
// Text is UTF-8 by convention, but paths and the names in files may be any bytes. A byte that is
// part of no character is a "stray". It counts as one character, and is kept as it is, unless the
// text goes where a stray cannot:
//
//   to a terminal                 an escape, \xe9                  printable()
//   into a report in JSON         U+FFFD                           json_string()
//   into a file of UTF-8 alone    the Latin-1 character, and a     strays_as_latin1()
//                                 warning; an error in the name
//                                 of an array
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace nxa {

/// `text` with its control characters, and strays, as escapes such as \x1b.
[[nodiscard]] std::string printable(std::string_view text);

/// The columns that printable `text` takes.
[[nodiscard]] int columns_of(std::string_view text);

/// The bytes of the character that `text` starts with.
[[nodiscard]] int character_bytes(std::string_view text);

/// Where the character starts that byte `at` belongs to, so that `text` can be cut there.
[[nodiscard]] std::size_t character_start(std::string_view text, std::size_t at);

/// Whether `text` has no strays.
[[nodiscard]] bool is_utf8(std::string_view text);

/// `code` is at most 0x10ffff.
void append_utf8(std::string& text, char32_t code);

[[nodiscard]] std::string strays_as_latin1(std::string_view text);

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
