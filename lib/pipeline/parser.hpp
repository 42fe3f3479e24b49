#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/program.hpp"

namespace nxa::pipeline {

/// Twice what Linux lets one argument of a command be.
inline constexpr std::size_t max_text_bytes = 256 * 1024;

/// Of brackets, prefix operators and powers. Other chains may have any length.
inline constexpr int max_nesting = 200;

/// `names` are the arrays beside `x`. Throws PlacedError.
[[nodiscard]] std::vector<Step> parse(std::string_view text, std::span<const std::string> names);

/// The end of the error about a stage or a pipeline that ignores what flows into it.
inline constexpr std::string_view advice_on_ignored_input =
    "use x in it (a call that is given all its operands, as in round(2), does not)";

}  // namespace nxa::pipeline
