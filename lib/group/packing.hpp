// Arrays that store their values packed, by the CF conventions of NetCDF.
#pragma once

#include "nxa/message.hpp"
#include "nxa/variable.hpp"

namespace nxa {

/// The values that the stored ones mean, as ordinary operations on them: integers are read as
/// `_Unsigned` says, those that are missing or outside the valid range become NaN, and the others
/// are multiplied by `scale_factor`, then `add_offset` is added. Those attributes go to its
/// packing.
///
/// The dtype is float32 if that holds the stored one and neither scale nor offset takes 64 bits,
/// else float64. An array without such attributes stays as it is. If one makes no sense, evaluating
/// the values throws Error.
[[nodiscard]] Variable decoded_by_attributes(const Variable& stored);

/// Only the values.
[[nodiscard]] Expr decode(const Expr& numbers, const Packing& packing);

/// `variable`, which has no scale, with other `numbers` in the place of those that are stored.
[[nodiscard]] Variable with_numbers(const Variable& variable, const Expr& numbers);

/// The numbers of a packed variable, or else its values.
[[nodiscard]] Expr numbers_of(const Variable& variable);

/// The same values, which are no longer saved as they were stored.
[[nodiscard]] Variable unpacked(const Variable& variable);

/// `values`, but evaluating them throws `failure` if any of `failed` is true.
[[nodiscard]] Expr guarded(const Expr& values, const Expr& failed, Message failure);

}  // namespace nxa
