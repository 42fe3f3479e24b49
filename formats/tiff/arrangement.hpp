// How an array that is written is cut into pages, and those into strips or tiles.
#pragma once

#include <string>

#include "formats/format/outline.hpp"
#include "formats/tiff/page.hpp"

namespace nxa::tiff {

struct Arrangement {
  Form form;
  std::int64_t pages = 1;
  Compression compression;

  int rows = 0;            ///< The array's axis of rows, before that of columns; may be negative.
  bool has_bands = false;  ///< Whether the samples are an axis that is not named as theirs.
  std::string letters;     ///< tifffile's, one for each axis.
  Dims chunks;             ///< A strip or tile, along the array's axes.

  /// Whether the pixels are the array's elements in C order.
  [[nodiscard]] bool is_flat() const {
    return form.codec == Codec::none && !form.is_tiled && form.bits > 1;
  }
};

/// Throws Error, without the file's name, for a dtype, shape or chunks that TIFF cannot have.
[[nodiscard]] Arrangement arrangement_of(const ArraySpec& spec);

}  // namespace nxa::tiff
