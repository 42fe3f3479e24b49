// Numbers and paragraphs as reports word them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "nxa/expr.hpp"

namespace nxa::app {

/// At most so many significant digits: "0.25", "1.2346e+09", "inf".
[[nodiscard]] std::string rounded(double number, int digits);

/// "[time: 744, 3]"
[[nodiscard]] std::string shape_text(const Expr& array);

[[nodiscard]] std::string repeated(std::string_view text, int times);

/// The parts between the separators; none for an empty text.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);

/// Printable `text`, broken at spaces into lines that fit `columns`, unless one word is wider.
[[nodiscard]] std::vector<std::string> wrapped(std::string_view text, int columns);

}  // namespace nxa::app
