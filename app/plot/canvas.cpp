#include "app/plot/canvas.hpp"

#include <png.h>

#include <algorithm>

#include "app/plot/font.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"

namespace nxa::app {
namespace {

constexpr int dot = 2;
static_assert(Canvas::text_height == dot * glyph_rows);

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
  for (; !text.empty(); text.remove_prefix(character_bytes(text))) {
    for (int row = 0; row < glyph_rows; ++row) {
      const std::string_view dots = glyph_row(text.substr(0, character_bytes(text)), row);
      for (int column = 0; column < glyph_columns; ++column) {
        if (dots[column] != ' ') fill(x + column * dot, y + row * dot, {dot, dot}, colour);
      }
    }
    x += glyph_columns * dot;
  }
}

int Canvas::text_width(std::string_view text) {
  return (columns_of(text) * glyph_columns - 1) * dot;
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
