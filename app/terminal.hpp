// Text on standard output, and messages on standard error.
#pragma once

#include <string>
#include <string_view>

namespace nxa::app {

/// Writes to standard output, through a buffer. Both throw Error if a write fails.
void print(std::string_view text);
void print_line(std::string_view text = "");
void flush_output();

/// Only a line break that an indent follows stays one; other control characters are escaped.
void print_error(std::string_view message);
void print_warning(std::string_view message);

/// The width of the terminal on standard output, or `otherwise` if there is none.
[[nodiscard]] int terminal_columns(int otherwise);

/// The values are the terminal's codes.
enum class Style { plain = 0, bold = 1, faint = 2, red = 31, green = 32, yellow = 33, cyan = 36 };

/// `text` for standard output: unchanged unless that is a terminal, and NO_COLOR is not set.
[[nodiscard]] std::string styled(std::string_view text, Style style);

/// "1 array", "2 arrays"
[[nodiscard]] std::string counted(long long count, std::string_view noun);

}  // namespace nxa::app
