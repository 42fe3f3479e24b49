// GeoTIFF's transform from pixels to the earth, as the coordinates of rows and columns.
#pragma once

#include <optional>
#include <string>

#include "formats/format/format.hpp"
#include "formats/tiff/directories.hpp"

namespace nxa::tiff {

/// The coordinates along one axis.
struct Spacing {
  double origin = 0;  ///< As in the file: at the first pixel's edge, or for points at that pixel.
  double step = 0;
  double shift = 0;  ///< From there to its centre, in pixels.

  [[nodiscard]] double at(std::int64_t index) const {
    return origin + (double(index) + shift) * step;
  }
};

struct Grid {
  Spacing y;
  Spacing x;
};

/// Nothing unless the page's `attributes` hold a transform that turns nothing. That is then removed
/// from them.
[[nodiscard]] std::optional<Grid> take_grid(Attributes& attributes);

void remove_transform(Attributes& attributes);

/// `file` is for messages.
[[nodiscard]] OpenArray coordinate_of(const Spacing& spacing, std::int64_t extent,
                                      const std::string& name, const std::string& file);

/// Whether a map's rows, or else its columns, may have that name, such as `y` or `lon`.
[[nodiscard]] bool is_map_axis(std::string_view name, PageAxis axis);

/// Whether the axis `rows` and the next are named so.
[[nodiscard]] bool has_map_axes(const ArraySpec& spec, int rows);

/// Whether one of those two has a coordinate.
[[nodiscard]] bool has_coordinates(const ArraySpec& spec, int rows);

/// Nothing unless they are a map's, and have evenly spaced coordinates. Reads those.
[[nodiscard]] std::optional<Grid> grid_of(const ArraySpec& spec, int rows);

[[nodiscard]] std::vector<Entry> entries_of(const Grid& grid);

}  // namespace nxa::tiff
