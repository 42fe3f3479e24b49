#pragma once

#include <optional>

#include "ops/reduced_axes.hpp"

namespace nxa::ops {

/// The compact values of a weighted sum, mean, variance or standard deviation of `a`, without its
/// elements that are `skipped`. Throws Error if the weights do not fit its shape or its labels.
[[nodiscard]] Expr reduce_weighted(const ReducedAxes& axes, const Reduction& reduction,
                                   const Expr& a, const Expr& weights,
                                   const std::optional<Expr>& skipped);

}  // namespace nxa::ops
