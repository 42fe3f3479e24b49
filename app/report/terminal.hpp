// Text on standard output, and messages on standard error.
#pragma once

#include <cstdint>
#include <optional>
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

struct ScreenSize {
  int columns = 0;
  int rows = 0;
};

/// Of the terminal on standard output, if there is one.
[[nodiscard]] std::optional<ScreenSize> screen_size();

/// Its width, or `otherwise` if there is none.
[[nodiscard]] int terminal_columns(int otherwise);

/// The room for a status line, if standard error is a terminal that can erase one and this process
/// is not in its background.
[[nodiscard]] std::optional<int> status_columns();

/// Shows one line on standard error, until the next one, or until anything else is printed to a
/// terminal. Safe to call while another thread prints.
void show_status(std::string_view line);

enum class Colours { none, palette, all };

/// What standard output takes: none unless it is a terminal, and NO_COLOR is not set.
[[nodiscard]] Colours output_colours();

/// The values are the terminal's codes.
enum class Style { plain = 0, bold = 1, faint = 2, red = 31, green = 32, yellow = 33, cyan = 36 };

/// `text` for standard output, which may take no colours.
[[nodiscard]] std::string styled(std::string_view text, Style style);

/// Prints `text`, made printable, as one line, or on a terminal as many as it needs.
void print_wrapped(std::string_view text, Style style = Style::plain);

}  // namespace nxa::app
