// A checkpoint's weights of 8 or 4 bits, beside the array of their scales.
#pragma once

#include <array>
#include <string_view>

#include "group/coordinates.hpp"
#include "ops/meaning.hpp"

namespace nxa {

/// What the name of the scales may add to that of the weights.
inline constexpr std::array<std::string_view, 2> scale_suffixes{"_scale_inv", "_scale"};

/// Whether an array of this dtype may have scales.
[[nodiscard]] bool may_be_scaled(Dtype dtype);

/// Weights times their scales, as float32, if `find` has those. Else `stored`. Throws Error unless
/// there is one for all, one for each row, or one for each block.
[[nodiscard]] Variable decoded_by_scales(const Variable& stored, const std::string& name,
                                         const FindVariable& find);

/// Only the values.
[[nodiscard]] Expr decode(const Expr& weights, const ops::Scale& scale);

/// Whether the scales are for blocks of a size that only a model's config tells.
[[nodiscard]] bool needs_config(const ops::Scale& scale, const Dims& weights);

/// Null unless they are weights that are still as they were stored.
[[nodiscard]] const ops::Scale* scale_of(const Variable& variable);

}  // namespace nxa
