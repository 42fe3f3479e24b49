#include "formats/tiff/imagej.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "formats/tiff/metadata.hpp"
#include "formats/tiff/pixel_size.hpp"

namespace nxa::tiff {
namespace {

bool is_imagej_stack(const ArraySpec& spec, std::string_view letters) {
  if (letters.ends_with("YXS")) {
    if (spec.dtype != Dtype::uint8 || spec.shape.back() != 3) return false;
    letters.remove_suffix(1);
  }
  constexpr std::array orders{"YX", "QYX", "CYX", "ZYX", "TYX", "ZCYX", "TCYX", "TZYX", "TZCYX"};
  constexpr std::array dtypes{Dtype::uint8, Dtype::uint16, Dtype::int16, Dtype::float32};
  return std::ranges::count(orders, letters) > 0 && std::ranges::count(dtypes, spec.dtype) > 0;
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

bool remove_imagej_keys(std::string& text, std::initializer_list<std::string_view> keys) {
  const std::size_t size = text.size();
  for (const std::string_view key : keys) {
    const std::string start = fmt::format("\n{}=", key);
    for (std::size_t line = 0; (line = text.find(start, line)) != text.npos;) {
      text.erase(line, text.find('\n', line + 1) - line);
    }
  }
  return text.size() < size;
}

void remove_imagej_counts(std::string& text) {
  remove_imagej_keys(text, {"images", "channels", "slices", "frames", "hyperstack", "order"});
}

void set_imagej_value(std::string& text, std::string_view key, const std::string& value) {
  remove_imagej_keys(text, {key});
  text += fmt::format("{}{}={}\n", text.ends_with('\n') ? "" : "\n", key, value);
}

std::string imagej_description_of(const ArraySpec& spec, std::string_view letters,
                                  std::string old) {
  if (!is_imagej_stack(spec, letters)) return "";
  const std::string_view pages = letters.substr(0, letters.find('Y'));
  std::int64_t images = 1;
  std::string counts;
  for (int axis = int(pages.size()) - 1; axis >= 0; --axis) {
    const char* key = pages[axis] == 'C' ? "channels" : pages[axis] == 'Z' ? "slices" : "frames";
    if (pages[axis] != 'Q') counts += fmt::format("\n{}={}", key, spec.shape[axis]);
    images *= spec.shape[axis];
  }
  remove_imagej_counts(old);
  return old.insert(std::min(old.find('\n'), old.size()),
                    fmt::format("\nimages={}{}\nhyperstack=true", images, counts));
}

void set_imagej_pixel_size(Attributes& attributes, std::string_view text) {
  const auto side = [&](Tag resolution, std::string_view own_unit) {
    const std::vector<double> pixels = numbers_named(attributes, name_of(resolution));
    return Length{pixels.empty() ? 1 : 1 / pixels[0],
                  std::string(own_unit.empty() ? imagej_value(text, "unit") : own_unit)};
  };
  set_pixel_size(attributes, side(Tag::x_resolution, ""),
                 side(Tag::y_resolution, imagej_value(text, "yunit")));
}

}  // namespace nxa::tiff
