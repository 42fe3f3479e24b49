// What a plot shows, in pixels, whether they end up in a terminal or in a PNG file.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "app/plot/colour.hpp"
#include "measure/shrink.hpp"

namespace nxa::app {

struct Size {
  int width = 0;
  int height = 0;
};

/// Where `value` lies in `range`, from 0 to 1; the middle if the range is one value.
[[nodiscard]] double share_of(double value, const Extremes& range);

/// A value of `range`, with the digits that tell its parts apart.
[[nodiscard]] std::string label_in(double value, const Extremes& range);

/// An array of rank 1. Where a column stands for many elements, it spans all their values.
struct Line {
  /// The pixels of one column, counted down from the top; none if `top` is past `bottom`.
  struct Column {
    int top = 1;
    int bottom = 0;
    bool missing = false;  ///< Whether it stands for a NaN or an infinity.
  };

  Line(const Expr& array, Size size, const Options& options);

  Extremes range;
  std::int64_t missing = 0;
  std::vector<Column> columns;
};

/// An array of rank 2, or of shape [h, w, 3]. Where a pixel stands for many elements, it shows the
/// mean of the finite ones, and at least half of missing_colour if there are others.
class Image {
 public:
  /// Fits it into `room`, with pixels that are `pixel_height` times as high as wide. A small array
  /// is enlarged up to `most_zoom` times, and a thin heat map is widened.
  Image(const Expr& array, Size room, int most_zoom, int pixel_height, const Options& options);

  [[nodiscard]] Size size() const { return size_; }
  [[nodiscard]] bool is_rgb() const { return is_rgb_; }
  [[nodiscard]] bool is_shrunk() const { return is_shrunk_; }
  [[nodiscard]] std::int64_t missing() const { return cells_.missing(); }

  /// That of the values. RGB has 0 to 255 for uint8, and 0 to 1 if that holds the values.
  [[nodiscard]] const Extremes& range() const { return range_; }

  [[nodiscard]] Colour colour(int x, int y) const;

  /// From 0 to 1; NaN if the pixel stands for any value that is not finite.
  [[nodiscard]] double level(int x, int y) const;

 private:
  [[nodiscard]] int row_of(int y) const { return y / (size_.height / cells_.rows()); }
  [[nodiscard]] int column_of(int x) const { return x / (size_.width / cells_.columns()); }

  bool is_rgb_;
  Size size_;
  bool is_shrunk_;
  Shrunk cells_;
  Extremes range_;
};

}  // namespace nxa::app
