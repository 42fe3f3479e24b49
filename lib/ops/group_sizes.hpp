// Reducing by groups with a reduction that only takes whole axes.
#pragma once

#include <span>

#include "ops/reduced_axes.hpp"

namespace nxa::ops {

/// The compact values, as in ReducedAxes, of an array without notes. The groups of one size are
/// laid side by side and reduced together, so nothing is padded, and there are few reductions: `n`
/// elements make at most `sqrt(2 * n)` sizes.
[[nodiscard]] Expr reduce_by_size(const Expr& values, const Dims& whole,
                                  std::span<const GroupedAxis> grouped,
                                  const PlainReduction& reduction);

}  // namespace nxa::ops
