// Small helpers for the words that users type and read.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace nxa {

/// `text` with its ASCII letters in lower case.
[[nodiscard]] std::string lower_case(std::string_view text);

/// "; did you mean 'sqrt'?" if one of `known` is a likely spelling of `word`, else "".
[[nodiscard]] std::string suggestion(std::string_view word,
                                     std::span<const std::string_view> known);

/// "512 B", "1.5 MiB"
[[nodiscard]] std::string size_text(std::int64_t bytes);

}  // namespace nxa
