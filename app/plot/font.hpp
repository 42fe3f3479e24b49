// Printable ASCII and the degree sign, in 5 by 7 dots.
#pragma once

#include <string_view>

namespace nxa::app {

inline constexpr int glyph_rows = 7;
inline constexpr int glyph_columns = 6;  ///< With the space that follows.

/// One row of a character, with '#' for each dot. One that the font lacks is a question mark.
[[nodiscard]] std::string_view glyph_row(std::string_view character, int row);

}  // namespace nxa::app
