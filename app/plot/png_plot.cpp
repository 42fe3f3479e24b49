#include <algorithm>
#include <cmath>
#include <string>

#include "app/plot/canvas.hpp"
#include "app/plot/plot.hpp"
#include "app/plot/ruler.hpp"
#include "app/report/words.hpp"
#include "base/text.hpp"

namespace nxa::app {
namespace {

constexpr Colour paper{255, 255, 255};
constexpr Colour ink{60, 60, 67};
constexpr Colour rule{228, 228, 232};
constexpr Colour curve{31, 100, 170};

constexpr Size line_size{900, 400};
constexpr Size image_room{1024, 1024};
constexpr int enlarged_side = 640;
constexpr int margin = 20;
constexpr int tick_length = 6;
constexpr int bar_width = 20;
constexpr int text_row = 2 * Canvas::text_height;

struct Tick {
  int pixel;  ///< From the left, or from the top.
  std::string label;
};
using Ticks = std::vector<Tick>;

/// Both ends of the range, and round values between them, up `pixels` pixels.
Ticks value_ticks(const Extremes& range, int pixels) {
  if (range.empty()) return {};
  const auto tick = [&](double value) {
    const double pixel = (1 - share_of(value, range)) * (pixels - 1);
    return Tick{static_cast<int>(std::lround(pixel)), label_in(value, range)};
  };
  Ticks ticks{tick(range.low), tick(range.high)};
  const int most = std::max(1, pixels / (2 * text_row));
  const double step = round_step(range.high / most - range.low / most);
  for (int i = 0; i <= most && std::isnormal(step); ++i) {
    Tick between = tick((std::ceil(range.low / step) + i) * step);
    const int to_an_end = std::min(between.pixel, pixels - 1 - between.pixel);
    if (to_an_end > Canvas::text_height + 4) ticks.push_back(std::move(between));
  }
  return ticks;
}

int widest(const Ticks& ticks) {
  int width = 0;
  for (const Tick& tick : ticks) width = std::max(width, Canvas::text_width(tick.label));
  return width;
}

/// Those of round labels, at least `spacing` pixels apart. Index 0 lies at `first`.
Ticks index_ticks(const Ruler& ruler, double first, double pixels_each, int spacing) {
  const Ruler::Marks marks = ruler.round_marks(spacing / pixels_each);
  Ticks ticks;
  for (const std::string& label : ruler.labels(marks)) {
    const auto index = static_cast<double>(marks.first + std::ssize(ticks) * marks.step);
    ticks.push_back({static_cast<int>(first + index * pixels_each), label});
  }
  return ticks;
}

/// The same, with room for their labels side by side.
Ticks ticks_across(const Ruler& ruler, double first, double pixels_each) {
  for (int spacing = 60;;) {
    Ticks ticks = index_ticks(ruler, first, pixels_each, spacing);
    if (widest(ticks) + margin <= spacing) return ticks;
    spacing = widest(ticks) + margin;
  }
}

/// Each may be empty.
struct Titles {
  std::string down;    ///< Above the ticks on the left.
  std::string across;  ///< Below those at the bottom.
  std::string scale;   ///< At the top right.

  [[nodiscard]] int above() const { return down.empty() && scale.empty() ? 0 : text_row; }
  [[nodiscard]] int below() const { return across.empty() ? 0 : text_row; }

  /// Names come from files, and may be of any length.
  [[nodiscard]] int least_width() const {
    return std::min(std::max(Canvas::text_width(down + "  " + scale), Canvas::text_width(across)),
                    image_room.width);
  }
};

/// A plotting area with ticks on its left and below it, room on its right, titles, and a last row
/// that counts the missing values, if there are any.
class Chart {
 public:
  Chart(Size area, const Ticks& down, const Ticks& across, const Titles& titles, int right,
        std::int64_t missing)
      : left_(margin + std::max(widest(down) + 2 * tick_length, widest(across) / 2 - margin / 2)),
        top_(margin + titles.above()),
        width_(std::max({left_ + area.width + std::max(right, widest(across) / 2),
                         missing > 0 ? left_ + text_row + Canvas::text_width(legend(missing)) : 0,
                         margin + titles.least_width()})),
        canvas_({width_ + margin,
                 top_ + area.height + margin + titles.below() + text_row * (missing > 0 ? 2 : 1)},
                paper) {
    frame(0, area);
    write(margin - left_, -text_row, titles.down);
    write(width_ - left_ - Canvas::text_width(titles.scale), -text_row, titles.scale);
    write(std::max((area.width - Canvas::text_width(titles.across)) / 2, margin - left_),
          area.height + margin + text_row, titles.across);
    for (const auto& [y, label] : down) {
      fill(-tick_length, y, {tick_length, 1}, ink);
      write(-2 * tick_length - Canvas::text_width(label), y, label);
    }
    for (const auto& [x, label] : across) {
      fill(x, area.height, {1, tick_length}, ink);
      write(x - Canvas::text_width(label) / 2, area.height + margin, label);
    }
    if (missing == 0) return;
    const int y = area.height + margin + titles.below() + text_row;
    fill(0, y - Canvas::text_height / 2, {Canvas::text_height, Canvas::text_height},
         missing_colour);
    write(text_row, y, legend(missing));
  }

  /// These count from the top left of the area.
  void fill(int x, int y, Size size, Colour colour) {
    canvas_.fill(left_ + x, top_ + y, size, colour);
  }
  void write(int x, int middle, std::string_view text) {
    canvas_.write(left_ + x, top_ + middle - Canvas::text_height / 2, text, ink);
  }
  void frame(int x, Size inside) {
    fill(x - 1, -1, {inside.width + 2, inside.height + 2}, ink);
    fill(x, 0, inside, paper);
  }

  [[nodiscard]] std::vector<std::byte> png() const { return canvas_.png(); }

 private:
  static std::string legend(std::int64_t missing) { return grouped(missing) + " NaN, inf"; }

  int left_;
  int top_;
  int width_;  // Without the right margin.
  Canvas canvas_;
};

std::vector<std::byte> line_png(const Expr& array, const Options& options) {
  const Line line(array, line_size, options);
  const auto [width, height] = line_size;
  const std::int64_t last = array.size() - 1;
  const Ticks down = value_ticks(line.range, height);
  const Ruler ruler(array, 0);
  const Ticks across = last == 0 ? Ticks{{width / 2, ruler.end_labels()[0]}}
                                 : ticks_across(ruler, 0, (width - 1) / double(last));
  Chart chart({width + 1, height + 1}, down, across, {title_of_values(array), ruler.title()}, 0,
              line.missing);
  for (const Tick& tick : down) chart.fill(0, tick.pixel, {width + 1, 1}, rule);
  for (int x = 0; x < width; ++x) {
    if (line.columns[x].missing) chart.fill(x, height - 7, {2, 8}, missing_colour);
  }
  for (int x = 0; x < width; ++x) {
    const auto& [top, bottom, missing] = line.columns[x];
    if (top <= bottom) chart.fill(x, top, {2, bottom - top + 2}, curve);
  }
  return chart.png();
}

template <class Surface>
void draw(Surface& surface, const Image& image) {
  for (int y = 0; y < image.size().height; ++y) {
    for (int x = 0; x < image.size().width; ++x) surface.fill(x, y, {1, 1}, image.colour(x, y));
  }
}

std::vector<std::byte> heat_map_png(const Expr& array, const Options& options) {
  const Dims& shape = array.shape();
  const bool small = std::max(shape[0], shape[1]) < enlarged_side;
  const Image image(array, small ? Size{enlarged_side, enlarged_side} : image_room, enlarged_side,
                    1, options);
  const auto [width, height] = image.size();
  const Ruler rows(array, 0);
  const Ruler columns(array, 1);
  const double row_height = height / static_cast<double>(shape[0]);
  const double column_width = width / static_cast<double>(shape[1]);
  const Extremes& range = image.range();
  const Ticks scale = value_ticks(range, height);
  const int bar = width + margin;
  Chart chart(image.size(), index_ticks(rows, row_height / 2, row_height, 3 * text_row / 2),
              ticks_across(columns, column_width / 2, column_width),
              {rows.title(), columns.title(), title_of_values(array)},
              margin + bar_width + 2 * tick_length + widest(scale), image.missing());
  draw(chart, image);
  if (range.empty()) return chart.png();
  chart.frame(bar, {bar_width, height});
  for (int y = 0; y < height; ++y) {
    const double share = range.low == range.high ? 0.5 : 1 - y / (height - 1.0);
    chart.fill(bar, y, {bar_width, 1}, scale_colour(share));
  }
  for (const auto& [y, label] : scale) {
    chart.fill(bar + bar_width, y, {tick_length, 1}, ink);
    chart.write(bar + bar_width + 2 * tick_length, y, label);
  }
  return chart.png();
}

std::vector<std::byte> rgb_png(const Expr& array, const Options& options) {
  const Image image(array, image_room, 1, 1, options);
  Canvas canvas(image.size(), paper);
  draw(canvas, image);
  return canvas.png();
}

}  // namespace

std::vector<std::byte> png_plot(const Expr& array, const Options& options) {
  if (array.rank() == 1) return line_png(array, options);
  return (array.rank() == 2 ? heat_map_png : rgb_png)(with_north_up(array), options);
}

}  // namespace nxa::app
