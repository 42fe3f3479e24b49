// Pictures of a real array with elements, of rank 1, rank 2 or shape [h, w, 3]. Each reads it once,
// with memory for the pixels alone. Axes are titled and ticked from their coordinates, with north
// up.
#pragma once

#include <cstddef>
#include <vector>

#include "nxa/expr.hpp"
#include "nxa/options.hpp"

namespace nxa::app {

/// On standard output, in colour if that takes it, and fitted to its terminal or to 80 by 24.
void print_plot(const Expr& array, const Options& options);

/// The bytes of a PNG file. A line or a heat map has axes; RGB is the bare picture.
[[nodiscard]] std::vector<std::byte> png_plot(const Expr& array, const Options& options);

}  // namespace nxa::app
