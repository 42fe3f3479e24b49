#include "app/plot/canvas.hpp"

#include <png.h>

#include <algorithm>
#include <array>

#include "base/fail.hpp"

namespace nxa::app {
namespace {

constexpr int dot = 2;
constexpr int advance = 6;  // Five dots and a space.

constexpr std::string_view characters = "0123456789.,-+eNainf";
constexpr std::array<std::string_view, Canvas::text_height / dot> glyphs{
    // clang-format off
    " ###    #    ###   ###     #  #####   ##  #####  ###   ###                                #   #         #           ##  ",
    "#   #  ##   #   # #   #   ##  #      #        # #   # #   #                     #         ##  #                    #    ",
    "#   #   #       #     #  # #  ####  #        #  #   # #   #                     #    ###  ##  #  ###   ##   ####  ####  ",
    "#   #   #      #    ##  #  #      # ####    #    ###   ####              ###  ##### #   # # # #     #   #   #   #  #    ",
    "#   #   #     #       # #####     # #   #   #   #   #     #        ##           #   ##### #  ##  ####   #   #   #  #    ",
    "#   #   #    #    #   #    #  #   # #   #   #   #   #    #   ##     #           #   #     #  ## #   #   #   #   #  #    ",
    " ###   ###  #####  ###     #   ###   ###    #    ###   ##    ##    #                 ###  #   #  ####  ###  #   #  #    ",
    // clang-format on
};

}  // namespace

Canvas::Canvas(Size size, Colour background)
    : size_(size), pixels_(std::size_t(size.width) * size.height, background) {}

void Canvas::fill(int x, int y, Size size, Colour colour) {
  for (int row = std::max(y, 0); row < std::min(y + size.height, size_.height); ++row) {
    for (int column = std::max(x, 0); column < std::min(x + size.width, size_.width); ++column) {
      pixels_[std::size_t(row) * size_.width + column] = colour;
    }
  }
}

void Canvas::write(int x, int y, std::string_view text, Colour colour) {
  for (const char character : text) {
    const std::size_t number = characters.find(character);
    for (int row = 0; number != std::string_view::npos && row < std::ssize(glyphs); ++row) {
      for (int column = 0; column < advance; ++column) {
        if (glyphs[row][number * advance + column] == ' ') continue;
        fill(x + column * dot, y + row * dot, {dot, dot}, colour);
      }
    }
    x += advance * dot;
  }
}

int Canvas::text_width(std::string_view text) {
  return (static_cast<int>(text.size()) * advance - 1) * dot;
}

std::vector<std::byte> Canvas::png() const {
  static_assert(sizeof(Colour) == 3);
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(size_.width),
                  .height = static_cast<png_uint_32>(size_.height),
                  .format = PNG_FORMAT_RGB};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::vector<std::byte> bytes(size);
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels_.data(), 0, nullptr) == 0) {
    fail("cannot make a PNG: {}", static_cast<const char*>(image.message));
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace nxa::app
