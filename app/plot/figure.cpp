#include "app/plot/figure.hpp"

#include <algorithm>
#include <cmath>

#include "app/report/words.hpp"
#include "nxa/ops.hpp"

namespace nxa::app {
namespace {

int at_most(std::int64_t extent, int pixels) {
  return static_cast<int>(std::min<std::int64_t>(extent, pixels));
}

/// Each side is a multiple of the array's extent, unless it is less than that.
Size fitted(const Dims& shape, Size room, int most_zoom, int pixel_height) {
  const auto height = static_cast<double>(shape[0]) / pixel_height;
  const auto width = static_cast<double>(shape[1]);
  double zoom = std::min({room.height / height, room.width / width, double(most_zoom)});
  if (zoom > 1) zoom = std::floor(zoom);
  const auto side = [&](double length, std::int64_t extent, int most) {
    const int least = shape.size() == 2 ? std::min(most / 4, at_most(extent, most) * most_zoom) : 1;
    const int pixels = std::max({static_cast<int>(std::lround(length * zoom)), least, 1});
    return pixels - pixels % at_most(extent, pixels);
  };
  return {side(width, shape[1], room.width), side(height, shape[0], room.height)};
}

void extend(Line::Column& column, double from, double to) {
  const auto [top, bottom] = std::minmax({int(std::lround(from)), int(std::lround(to))});
  const bool empty = column.top > column.bottom;
  column.top = empty ? top : std::min(column.top, top);
  column.bottom = empty ? bottom : std::max(column.bottom, bottom);
}

/// A straight line from the middle of one column to that of a later one.
void connect(std::vector<Line::Column>& columns, int x0, double y0, int x1, double y1) {
  const auto y_at = [&](double x) {
    return std::lerp(y0, y1, std::clamp((x - x0) / (x1 - x0), 0., 1.));
  };
  for (int x = x0; x <= x1; ++x) extend(columns[x], y_at(x - 0.5), y_at(x + 0.5));
}

}  // namespace

double share_of(double value, const Extremes& range) {
  // Halves, since the whole range may overflow.
  const double half = range.high / 2 - range.low / 2;
  return half > 0 ? std::clamp((value / 2 - range.low / 2) / half, 0.0, 1.0) : 0.5;
}

std::string label_in(double value, const Extremes& range) {
  const double largest = std::max(std::abs(range.low), std::abs(range.high));
  const double width = range.high - range.low;
  const double needed = width > 0 ? std::ceil(std::log10(largest / width)) + 3 : 0;
  return rounded(value, static_cast<int>(std::clamp(needed, 5.0, 17.0)));
}

Line::Line(const Expr& array, Size size, const Options& options) : columns(size.width) {
  const int points = at_most(array.size(), size.width);
  const Shrunk cells(reshape(array, {1, -1, 1}), 1, points, options);
  range = cells.extremes();
  missing = cells.missing();
  const auto x_of = [&](int point) {
    return points == 1 ? size.width / 2 : point * (size.width - 1) / (points - 1);
  };
  const auto y_of = [&](double value) { return (1 - share_of(value, range)) * (size.height - 1); };
  for (int point = 0; point < points; ++point) {
    const Extremes& here = cells.extremes(point);
    columns[x_of(point)].missing = cells.missing_share(0, point) > 0;
    if (here.empty()) continue;
    extend(columns[x_of(point)], y_of(here.low), y_of(here.high));
    if (point == 0 || cells.extremes(point - 1).empty()) continue;
    const Extremes& before = cells.extremes(point - 1);
    const double from = std::clamp(here.low, before.low, before.high);
    const double to = std::clamp(from, here.low, here.high);
    connect(columns, x_of(point - 1), y_of(from), x_of(point), y_of(to));
  }
}

Image::Image(const Expr& array, Size room, int most_zoom, int pixel_height, const Options& options)
    : is_rgb_(array.rank() == 3),
      size_(fitted(array.shape(), room, most_zoom, pixel_height)),
      is_shrunk_(size_.height < array.shape()[0] || size_.width < array.shape()[1]),
      cells_(is_rgb_ ? array : unsqueeze(array, {2}), at_most(array.shape()[0], size_.height),
             at_most(array.shape()[1], size_.width), options),
      range_(cells_.extremes()) {
  if (is_rgb_ && array.dtype() == Dtype::uint8) {
    range_ = {0, 255};
  } else if (is_rgb_ && range_.low >= 0 && range_.high <= 1) {
    range_ = {0, 1};
  }
}

Colour Image::colour(int x, int y) const {
  const int row = row_of(y);
  const int column = column_of(x);
  const auto share = [&](int channel) {
    const double mean = cells_.mean(row, column, channel);
    return std::isnan(mean) ? 0 : share_of(mean, range_);
  };
  const auto byte = [&](int channel) { return std::uint8_t(std::lround(255 * share(channel))); };
  const Colour colour = is_rgb_ ? Colour{byte(0), byte(1), byte(2)} : scale_colour(share(0));
  const double missing = cells_.missing_share(row, column);
  return missing > 0 ? blend(colour, missing_colour, (1 + missing) / 2) : colour;
}

double Image::level(int x, int y) const {
  if (cells_.missing_share(row_of(y), column_of(x)) > 0) return std::nan("");
  if (!is_rgb_) return share_of(cells_.mean(row_of(y), column_of(x)), range_);
  const auto [red, green, blue] = colour(x, y);
  return (0.299 * red + 0.587 * green + 0.114 * blue) / 255;
}

}  // namespace nxa::app
