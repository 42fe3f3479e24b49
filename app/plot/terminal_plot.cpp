#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "app/plot/figure.hpp"
#include "app/plot/plot.hpp"
#include "app/plot/ruler.hpp"
#include "app/report/terminal.hpp"
#include "app/report/words.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"

namespace nxa::app {
namespace {

constexpr std::string_view shades = ".:-=+*#%@";
constexpr std::string_view reset = "\x1b[0m";
constexpr int tallest_line = 16;
constexpr int label_room = 11;
constexpr int most_zoom = 6;

/// In characters, less the rows for a caption, a legend and the prompt.
Size room_on_screen() {
  const ScreenSize screen = screen_size().value_or(ScreenSize{80, 24});
  return {std::max(screen.columns, 2 * label_room), std::max(screen.rows - 4, 4)};
}

/// The nearest of a 256-colour terminal's cube of 6 by 6 by 6, and its 24 greys.
int palette_index(Colour colour) {
  const auto step = [](int level) { return level < 48 ? 0 : std::max(1, (level - 35) / 40); };
  const auto cube = [&](int level) { return step(level) == 0 ? 0 : 55 + 40 * step(level); };
  const auto distance = [&](int red, int green, int blue) {
    return std::hypot(red - colour.red, green - colour.green, blue - colour.blue);
  };
  const int grey = std::clamp(((colour.red + colour.green + colour.blue) / 3 - 3) / 10, 0, 23);
  const int level = 8 + 10 * grey;
  if (distance(level, level, level) <
      distance(cube(colour.red), cube(colour.green), cube(colour.blue))) {
    return 232 + grey;
  }
  return 16 + 36 * step(colour.red) + 6 * step(colour.green) + step(colour.blue);
}

enum class Layer { text = 38, background = 48 };

/// `level` is the colour's place on the heat map's scale, or NaN if it is not on it.
std::string paint(Layer layer, Colour colour, double level) {
  if (output_colours() == Colours::all) {
    return fmt::format("\x1b[{};2;{};{};{}m", int(layer), colour.red, colour.green, colour.blue);
  }
  // The palette's nearest colours would not keep rising in lightness.
  constexpr std::array ramp{53, 55, 24, 30, 36, 41, 149, 190, 226};
  const int index =
      std::isnan(level) ? palette_index(colour) : ramp[std::lround(level * (ramp.size() - 1))];
  return fmt::format("\x1b[{};5;{}m", int(layer), index);
}

bool in_colour() { return output_colours() != Colours::none; }

char shade(double level) {
  if (std::isnan(level)) return '?';
  return shades[std::min(static_cast<std::size_t>(level * shades.size()), shades.size() - 1)];
}

std::string swatch(Colour colour, double level) {
  if (!in_colour()) return {shade(level)};
  return paint(Layer::background, colour, level).append(" ").append(reset);
}

std::string caption(const Expr& array) {
  const std::string title = title_of_values(array);
  return fmt::format("{}{}{} {}", title, title.empty() ? "" : ", ", array.dtype(),
                     shape_text(array));
}

/// The first and the last label at the ends of `width` columns, and the title between them, or
/// below if it does not fit.
void print_ruler(const Ruler& ruler, std::size_t indent, int width) {
  const std::vector<std::string> ends = ruler.end_labels();
  const int gap = std::max(width - columns_of(ends.front() + ends.back()), 1);
  const bool fits = columns_of(ruler.title()) + 4 <= gap;
  print_line(fmt::format("{:{}}{}{:^{}}{}", "", indent, ends.front(), fits ? ruler.title() : "",
                         gap, ends.back()));
  if (!fits && !ruler.title().empty()) print_line(std::string(indent, ' ') + ruler.title());
}

void print_missing(std::string_view mark, std::int64_t missing) {
  if (missing > 0) print_line(fmt::format("{} {} NaN or infinite", mark, grouped(missing)));
}

/// In colour a character is two pixels, one above the other. The first and the last line start with
/// `ends`, if there are any, in `indent` columns.
void print_pixels(const Image& image, const std::vector<std::string>& ends, int indent) {
  const auto [width, height] = image.size();
  const auto pixel = [&](Layer layer, int x, int y) {
    return paint(layer, image.colour(x, y), image.is_rgb() ? std::nan("") : image.level(x, y));
  };
  const int step = in_colour() ? 2 : 1;
  for (int y = 0; y < height; y += step) {
    std::string line(indent, ' ');
    if (!ends.empty() && (y == 0 || y + step >= height)) {
      line = fmt::format("{:>{}} ", y == 0 ? ends.front() : ends.back(), indent - 1);
    }
    for (int x = 0; x < width; ++x) {
      if (!in_colour()) {
        line += shade(image.level(x, y));
        continue;
      }
      if (y + 1 < height) line += pixel(Layer::background, x, y + 1);
      line += pixel(Layer::text, x, y) + "▀";
    }
    print_line(line.append(in_colour() ? reset : ""));
  }
}

void print_scale(const Extremes& range, int room) {
  const std::string low = label_in(range.low, range);
  const std::string high = label_in(range.high, range);
  const int width = std::clamp(room - columns_of(low + high) - 2, 2, 30);
  std::string bar;
  for (int x = 0; x < width; ++x) {
    const double share = range.low == range.high ? 0.5 : x / (width - 1.0);
    bar += swatch(scale_colour(share), share);
  }
  print_line(fmt::format("{} {} {}", low, bar, high));
}

void print_image(const Expr& array, const Options& options) {
  const Ruler rows(array, 0);
  const Ruler columns(array, 1);
  const bool has_rulers = !rows.title().empty() || !columns.title().empty();
  const std::vector<std::string> ends = has_rulers ? rows.end_labels() : std::vector<std::string>();
  int indent = 0;
  for (const std::string& label : ends) indent = std::max(indent, columns_of(label) + 1);

  const Size room = room_on_screen();
  const int lines = room.height - (has_rulers ? 2 : 0);
  const Image image(array,
                    {std::max(room.width - indent, label_room), lines * (in_colour() ? 2 : 1)},
                    most_zoom, in_colour() ? 1 : 2, options);
  std::string title = caption(array);
  if (image.is_rgb()) {
    title += fmt::format(", RGB from {} to {}", label_in(image.range().low, image.range()),
                         label_in(image.range().high, image.range()));
  }
  if (image.is_shrunk()) {
    title += fmt::format(", averaged to {}",
                         Dims{std::min<std::int64_t>(image.size().height, array.shape()[0]),
                              std::min<std::int64_t>(image.size().width, array.shape()[1])});
  }
  print_wrapped(title, Style::faint);
  if (!rows.title().empty()) print_line(rows.title());
  print_pixels(image, ends, indent);
  if (has_rulers) print_ruler(columns, indent, image.size().width);
  if (!image.is_rgb() && !image.range().empty()) print_scale(image.range(), room.width);
  print_missing(swatch(missing_colour, std::nan("")), image.missing());
}

/// A Braille character is 2 by 4 dots.
std::string braille(const Line& line, int column, int row) {
  constexpr std::array<std::array<int, 4>, 2> bits{{{1, 2, 4, 64}, {8, 16, 32, 128}}};
  int dots = 0;
  for (int x = 0; x < 2; ++x) {
    const Line::Column& span = line.columns[2 * column + x];
    for (int y = 0; y < 4; ++y) {
      if (4 * row + y >= span.top && 4 * row + y <= span.bottom) dots |= bits[x][y];
    }
  }
  if (dots == 0) return " ";
  return {'\xe2', static_cast<char>(0xa0 + dots / 64), static_cast<char>(0x80 + dots % 64)};
}

void print_curve(const Expr& array, const Options& options) {
  const Size room = room_on_screen();
  const int columns = room.width - label_room - 2;
  const int rows = std::min(room.height - 1, tallest_line);
  const Line line(array, {2 * columns, 4 * rows}, options);
  std::vector<std::string> labels(rows);
  if (!line.range.empty()) {
    labels.front() = label_in(line.range.high, line.range);
    labels.back() = label_in(line.range.low, line.range);
  }
  // Long ones get lines of their own.
  const bool apart = std::max(labels.front().size(), labels.back().size()) > label_room;
  const std::string above = apart ? std::exchange(labels.front(), "") : "";
  const std::string below = apart ? std::exchange(labels.back(), "") : "";
  const auto indent = std::max(labels.front().size(), labels.back().size());
  const auto axis = [&](std::string_view label, std::string_view stroke) {
    return fmt::format("{:>{}} {}", label, indent, styled(stroke, Style::faint));
  };

  print_wrapped(caption(array), Style::faint);
  if (apart) print_line(above);
  for (int row = 0; row < rows; ++row) {
    std::string dots;
    for (int column = 0; column < columns; ++column) dots += braille(line, column, row);
    dots.erase(dots.find_last_not_of(' ') + 1);
    print_line(axis(labels[row], labels[row].empty() ? "│" : "┤") + styled(dots, Style::cyan));
  }
  if (apart) print_line(below);
  const std::string mark = styled("?", Style::red);
  std::string base = axis("", "└");
  for (int x = 0; x < 2 * columns; x += 2) {
    base +=
        line.columns[x].missing || line.columns[x + 1].missing ? mark : styled("─", Style::faint);
  }
  print_line(base);
  print_ruler(Ruler(array, 0), indent + 2, columns);
  print_missing(mark, line.missing);
}

}  // namespace

void print_plot(const Expr& array, const Options& options) {
  array.rank() == 1 ? print_curve(array, options) : print_image(with_north_up(array), options);
}

}  // namespace nxa::app
