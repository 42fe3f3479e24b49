// The list of formats.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "formats/format/format.hpp"

namespace nxa {

/// In the order of probing.
[[nodiscard]] std::span<const Format* const> all_formats();

/// In any letter case. Throws Error, with the known names, for another one.
[[nodiscard]] const Format& format_named(std::string_view name);

/// In any letter case. Null if the path ends in no format's suffix.
[[nodiscard]] const Format* format_of_suffix(std::string_view path);

/// The same for an input, whose format's suffix may come before that of its compression.
[[nodiscard]] const Format* format_of_input_suffix(std::string_view path);

}  // namespace nxa
