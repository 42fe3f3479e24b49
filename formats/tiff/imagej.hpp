// ImageJ's description: lines of KEY=VALUE, which tell a stack's axes and its calibration.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "formats/format/outline.hpp"

namespace nxa::tiff {

[[nodiscard]] bool is_imagej_description(std::string_view text);

/// What follows "KEY=" on its line, or "".
[[nodiscard]] std::string_view imagej_value(std::string_view text, std::string_view key);

/// The same as a number, which is 1 if it is absent.
[[nodiscard]] std::int64_t imagej_count(std::string_view text, std::string_view key);

/// The description `old`, made true of an array whose axes have these of tifffile's `letters`.
/// "" if ImageJ has no such stack.
[[nodiscard]] std::string imagej_description_of(const ArraySpec& spec, std::string_view letters,
                                                std::string_view old);

}  // namespace nxa::tiff
