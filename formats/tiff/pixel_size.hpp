// A microscope's pixel size, as TIFF's own resolution tags.
#pragma once

#include <string>

#include "attributes/attributes.hpp"

namespace nxa::tiff {

/// The values of ResolutionUnit.
enum class ResolutionUnit : std::uint8_t { none = 1, inch = 2, centimetre = 3 };

/// A side of a pixel.
struct Length {
  double value = 0;
  std::string unit;  ///< As OME or ImageJ spell it.
};

/// Sets the attributes of those tags. Does nothing if they cannot tell that size, or a unit is not
/// known.
void set_pixel_size(Attributes& attributes, const Length& width, const Length& height);

}  // namespace nxa::tiff
