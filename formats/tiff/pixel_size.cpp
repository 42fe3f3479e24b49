#include "formats/tiff/pixel_size.hpp"

#include <map>

#include "formats/tiff/metadata.hpp"

namespace nxa::tiff {
namespace {

/// How many such lengths make a centimetre; 0 for an unknown unit.
double per_centimetre(const Length& length) {
  const std::map<std::string_view, double> units{
      {"m", 1e-2}, {"cm", 1},        {"mm", 10},       {"µm", 1e4},       {"μm", 1e4},
      {"um", 1e4}, {"micron", 1e4},  {"microns", 1e4}, {"\\u00B5m", 1e4}, {"nm", 1e7},
      {"Å", 1e8},  {"\\u00C5", 1e8}, {"pm", 1e10},     {"in", 1 / 2.54},  {"inch", 1 / 2.54}};
  const auto found = units.find(length.unit);
  return found != units.end() ? found->second / length.value : 0;
}

}  // namespace

void set_pixel_size(Attributes& attributes, const Length& width, const Length& height) {
  const double across = per_centimetre(width);
  const double down = per_centimetre(height);
  if (!holds(Type::fraction, {across, down})) return;
  set_numbers(attributes, Tag::x_resolution, {across});
  set_numbers(attributes, Tag::y_resolution, {down});
  set_numbers(attributes, Tag::resolution_unit, {double(ResolutionUnit::centimetre)});
}

}  // namespace nxa::tiff
