// What operations on parts of an array share.
#pragma once

#include <string_view>
#include <vector>

#include "nxa/ops.hpp"
#include "ops/labels.hpp"

namespace nxa::ops {

/// What subscripts name: a slice, and its shape once axes are removed and added.
struct Selection {
  Slice slice;
  Dims shape;
  AxisMap from;
};

/// Throws Error if the subscripts do not fit.
[[nodiscard]] Selection select(const Dims& whole, const std::vector<Subscript>& subscripts);

/// There is a margin for each axis. Throws ArgumentError, for `param`, if one is negative.
[[nodiscard]] Dims padded_shape(std::string_view operation, std::string_view param, Dims shape,
                                const std::vector<Margin>& widths);

}  // namespace nxa::ops
