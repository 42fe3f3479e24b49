// ImageJ's description: lines of KEY=VALUE, which tell a stack's axes and its calibration.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "formats/format/outline.hpp"

namespace nxa::tiff {

[[nodiscard]] bool is_imagej_description(std::string_view text);

/// What follows "KEY=" on its line, or "".
[[nodiscard]] std::string_view imagej_value(std::string_view text, std::string_view key);

/// The same as a number, which is 1 if it is absent.
[[nodiscard]] std::int64_t imagej_count(std::string_view text, std::string_view key);

/// Returns whether it had a line with one of them.
bool remove_imagej_keys(std::string& text, std::initializer_list<std::string_view> keys);

/// The lines that tell the stack's shape.
void remove_imagej_counts(std::string& text);

void set_imagej_value(std::string& text, std::string_view key, const std::string& value);

/// The description `old`, with the counts of an array whose axes have these of tifffile's
/// `letters`. "" if ImageJ has no such stack.
[[nodiscard]] std::string imagej_description_of(const ArraySpec& spec, std::string_view letters,
                                                std::string old);

/// ImageJ's resolution counts pixels in the unit of its description `text`. This makes it stand
/// without that.
void set_imagej_pixel_size(Attributes& attributes, std::string_view text);

}  // namespace nxa::tiff
