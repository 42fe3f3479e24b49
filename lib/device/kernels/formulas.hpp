#pragma once

#include <string>

#include "kernels/elementwise.hpp"

namespace nxa::device {

/// Statements that set `r` from the operands `a`, `b` and `c`, the last of which is of `dtype`;
/// empty if there are none. An integer power also sets `report` to a negative exponent.
[[nodiscard]] std::string formula_text(MapOp op, Dtype dtype);

}  // namespace nxa::device
