#include <algorithm>
#include <cmath>
#include <string>

#include "app/plot/canvas.hpp"
#include "app/plot/plot.hpp"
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

/// The least of 1, 2 and 5 times a power of 10 that is at least `least`.
double round_step(double least) {
  const double power = std::pow(10.0, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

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

/// Round indices, at least `spacing` pixels apart. Index 0 lies at `first`.
Ticks index_ticks(std::int64_t extent, double first, double pixels_each, int spacing) {
  const auto step = static_cast<std::int64_t>(round_step(std::max(1.0, spacing / pixels_each)));
  Ticks ticks;
  for (std::int64_t index = 0; index < extent; index += step) {
    ticks.push_back({static_cast<int>(first + double(index) * pixels_each), grouped(index)});
  }
  return ticks;
}

int spacing_across(std::int64_t extent) {
  return std::max(Canvas::text_width(grouped(extent)) + margin, 60);
}

int widest(const Ticks& ticks) {
  int width = 0;
  for (const Tick& tick : ticks) width = std::max(width, Canvas::text_width(tick.label));
  return width;
}

/// A plotting area with ticks on its left and below it, room on its right, and a last row that
/// counts the missing values, if there are any.
class Chart {
 public:
  Chart(Size area, const Ticks& down, const Ticks& across, int right, std::int64_t missing)
      : left_(margin + widest(down) + 2 * tick_length),
        canvas_(
            {std::max(left_ + area.width + std::max(right, widest(across) / 2),
                      missing > 0 ? left_ + text_row + Canvas::text_width(legend(missing)) : 0) +
                 margin,
             2 * margin + area.height + text_row * (missing > 0 ? 2 : 1)},
            paper) {
    frame(0, area);
    for (const auto& [y, label] : down) {
      fill(-tick_length, y, {tick_length, 1}, ink);
      write(-2 * tick_length - Canvas::text_width(label), y, label);
    }
    for (const auto& [x, label] : across) {
      fill(x, area.height, {1, tick_length}, ink);
      write(x - Canvas::text_width(label) / 2, area.height + margin, label);
    }
    if (missing == 0) return;
    const int y = area.height + margin + text_row;
    fill(0, y - Canvas::text_height / 2, {Canvas::text_height, Canvas::text_height},
         missing_colour);
    write(text_row, y, legend(missing));
  }

  /// These count from the top left of the area.
  void fill(int x, int y, Size size, Colour colour) {
    canvas_.fill(left_ + x, margin + y, size, colour);
  }
  void write(int x, int middle, std::string_view text) {
    canvas_.write(left_ + x, margin + middle - Canvas::text_height / 2, text, ink);
  }
  void frame(int x, Size inside) {
    fill(x - 1, -1, {inside.width + 2, inside.height + 2}, ink);
    fill(x, 0, inside, paper);
  }

  [[nodiscard]] std::vector<std::byte> png() const { return canvas_.png(); }

 private:
  static std::string legend(std::int64_t missing) { return grouped(missing) + " NaN, inf"; }

  int left_;
  Canvas canvas_;
};

std::vector<std::byte> line_png(const Expr& array, const Options& options) {
  const Line line(array, line_size, options);
  const auto [width, height] = line_size;
  const std::int64_t last = array.size() - 1;
  const Ticks down = value_ticks(line.range, height);
  const Ticks across =
      last == 0 ? Ticks{{width / 2, "0"}}
                : index_ticks(last + 1, 0, (width - 1) / double(last), spacing_across(last));
  Chart chart({width + 1, height + 1}, down, across, 0, line.missing);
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
  const auto ticks_of = [](std::int64_t extent, int pixels, int spacing) {
    const double each = pixels / static_cast<double>(extent);
    return index_ticks(extent, each / 2, each, spacing);
  };
  const Extremes& range = image.range();
  const Ticks scale = value_ticks(range, height);
  const int bar = width + margin;
  Chart chart(image.size(), ticks_of(shape[0], height, 2 * text_row),
              ticks_of(shape[1], width, spacing_across(shape[1])),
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
  return array.rank() == 2 ? heat_map_png(array, options) : rgb_png(array, options);
}

}  // namespace nxa::app
