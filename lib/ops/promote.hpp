// Which dtype the operands of an operation meet in.
#pragma once

#include <span>
#include <vector>

#include "nxa/expr.hpp"

namespace nxa::ops {

/// Whether it is an 8- or 4-bit float.
[[nodiscard]] bool is_storage_float(Dtype dtype);

/// What a weak number of this kind is on its own.
[[nodiscard]] Dtype default_dtype(Kind kind);

/// NumPy 2's promotion. In a mixed pair, the dtypes that NumPy lacks count as their stand-ins.
[[nodiscard]] Dtype promote(Dtype a, Dtype b);

/// The same for one or more dtypes, in any order.
[[nodiscard]] Dtype promote(std::vector<Dtype> dtypes);

/// The dtype of an elementwise operation on these operands, some of which may be weak.
/// The 8- and 4-bit floats count as float32.
[[nodiscard]] Dtype common_dtype(std::span<const Expr> operands);

/// As common_dtype, but arrays that all have one dtype keep it, whichever it is.
[[nodiscard]] Dtype assembly_dtype(std::span<const Expr> operands);

/// The dtype in which kernels compute values of `dtype`.
[[nodiscard]] Dtype compute_dtype(Dtype dtype);

/// The narrowest of 32 or 64 bits that holds each value of a real `dtype`.
[[nodiscard]] Dtype ordered_dtype(Dtype dtype);

/// The float in which they are averaged or interpolated.
[[nodiscard]] Dtype mean_dtype(Dtype dtype);

}  // namespace nxa::ops
