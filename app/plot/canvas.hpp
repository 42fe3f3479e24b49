#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "app/plot/figure.hpp"

namespace nxa::app {

/// Pixels to draw on, counted from the top left. What falls outside is left out.
class Canvas {
 public:
  static constexpr int text_height = 14;

  Canvas(Size size, Colour background);

  void fill(int x, int y, Size size, Colour colour);

  void write(int x, int y, std::string_view text, Colour colour);
  [[nodiscard]] static int text_width(std::string_view text);

  [[nodiscard]] std::vector<std::byte> png() const;

 private:
  Size size_;
  std::vector<Colour> pixels_;
};

}  // namespace nxa::app
