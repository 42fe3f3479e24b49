#pragma once

#include <cstdint>

namespace nxa::app {

/// In sRGB.
struct Colour {
  std::uint8_t red = 0;
  std::uint8_t green = 0;
  std::uint8_t blue = 0;

  friend bool operator==(const Colour&, const Colour&) = default;
};

/// For NaN and infinities. It is far from every colour of the scale.
inline constexpr Colour missing_colour{255, 40, 90};

/// From dark violet at 0 through teal to yellow at 1. Perceived lightness rises evenly.
[[nodiscard]] Colour scale_colour(double share);

/// `a` at 0, and `b` at 1.
[[nodiscard]] Colour blend(Colour a, Colour b, double share);

}  // namespace nxa::app
