#include "formats/tiff/imagej.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <sstream>

#include "ops/labels.hpp"

namespace nxa::tiff {
namespace {

bool is_imagej_stack(const ArraySpec& spec, std::string_view letters) {
  if (letters.ends_with("YXS")) {
    if (spec.dtype != Dtype::uint8 || spec.shape.back() != 3) return false;
    letters.remove_suffix(1);
  }
  constexpr std::array orders{"YX", "CYX", "ZYX", "TYX", "ZCYX", "TCYX", "TZYX", "TZCYX"};
  constexpr std::array dtypes{Dtype::uint8, Dtype::uint16, Dtype::int16, Dtype::float32};
  return std::ranges::count(orders, letters) > 0 && std::ranges::count(dtypes, spec.dtype) > 0;
}

/// Whether the line with this key still holds.
bool still_holds(std::string_view key, const ArraySpec& spec, std::string_view letters) {
  const auto keeps = [&](char letter, bool ops::Axis::* change) {
    const std::size_t axis = letters.find(letter);
    return axis != letters.npos && !(spec.labels->axes[axis].*change);
  };
  if (key == "spacing") return keeps('Z', &ops::Axis::respaced);
  if (key == "finterval" || key == "fps") return keeps('T', &ops::Axis::respaced);
  if (key.substr(std::min<std::size_t>(key.size(), 1)) == "origin") {
    return keeps(char(key[0] - 'a' + 'A'), &ops::Axis::reindexed);
  }
  // The last two are the range that is displayed.
  constexpr std::array others{"images",     "channels", "slices", "frames",
                              "hyperstack", "order",    "min",    "max"};
  return std::ranges::count(others, key) == 0;
}

}  // namespace

bool is_imagej_description(std::string_view text) {
  return text.starts_with("ImageJ=") || text.starts_with("SCIFIO=");
}

std::string_view imagej_value(std::string_view text, std::string_view key) {
  const std::size_t line = text.find(fmt::format("\n{}=", key));
  if (line == text.npos) return "";
  text.remove_prefix(line + key.size() + 2);
  return text.substr(0, text.find_first_of("\r\n"));
}

std::int64_t imagej_count(std::string_view text, std::string_view key) {
  const std::string_view value = imagej_value(text, key);
  int count = 1;
  std::from_chars(value.data(), value.data() + value.size(), count);
  return count;
}

std::string imagej_description_of(const ArraySpec& spec, std::string_view letters,
                                  std::string_view old) {
  if (!is_imagej_stack(spec, letters)) return "";
  std::istringstream lines{std::string(old)};
  std::string text;
  std::getline(lines, text);
  const std::string_view pages = letters.substr(0, letters.find('Y'));
  std::int64_t images = 1;
  std::string counts;
  for (int axis = int(pages.size()) - 1; axis >= 0; --axis) {
    const char* key = pages[axis] == 'C' ? "channels" : pages[axis] == 'Z' ? "slices" : "frames";
    counts += fmt::format("{}={}\n", key, spec.shape[axis]);
    images *= spec.shape[axis];
  }
  text += fmt::format("\nimages={}\n{}hyperstack=true\n", images, counts);
  for (std::string line; std::getline(lines, line);) {
    if (still_holds(line.substr(0, line.find('=')), spec, letters)) text += line + '\n';
  }
  return text;
}

}  // namespace nxa::tiff
