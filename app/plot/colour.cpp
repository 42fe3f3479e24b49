#include "app/plot/colour.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace nxa::app {
namespace {

std::uint8_t encoded(double light) {
  light = std::clamp(light, 0.0, 1.0);
  const double level = light < 0.0031308 ? 12.92 * light : 1.055 * std::pow(light, 1 / 2.4) - 0.055;
  return static_cast<std::uint8_t>(std::lround(255 * level));
}

/// Oklch is a colour space in which equal distances look about equal.
Colour from_oklch(double lightness, double chroma, double degrees) {
  const double a = chroma * std::cos(degrees * std::numbers::pi / 180);
  const double b = chroma * std::sin(degrees * std::numbers::pi / 180);
  const double l = std::pow(lightness + 0.3963377774 * a + 0.2158037573 * b, 3);
  const double m = std::pow(lightness - 0.1055613458 * a - 0.0638541728 * b, 3);
  const double s = std::pow(lightness - 0.0894841775 * a - 1.2914855480 * b, 3);
  return {encoded(4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s),
          encoded(-1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s),
          encoded(-0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s)};
}

/// The chroma dips in the middle, where sRGB has no strong teal.
Colour computed_scale_colour(double share) {
  const double chroma =
      0.125 + 0.06 * share - 0.055 * std::pow(std::sin(std::numbers::pi * share), 2);
  return from_oklch(0.28 + 0.64 * share, chroma, 305 - 203 * share);
}

}  // namespace

Colour scale_colour(double share) {
  static const auto scale = [] {
    std::array<Colour, 256> colours;
    for (int i = 0; i < 256; ++i) colours[i] = computed_scale_colour(i / 255.0);
    return colours;
  }();
  return scale[std::lround(std::clamp(share, 0.0, 1.0) * 255)];
}

Colour blend(Colour a, Colour b, double share) {
  const auto mixed = [&](double from, double to) {
    return static_cast<std::uint8_t>(std::lround(std::lerp(from, to, share)));
  };
  return {mixed(a.red, b.red), mixed(a.green, b.green), mixed(a.blue, b.blue)};
}

}  // namespace nxa::app
