// Arrays that store their values packed, by the CF conventions of NetCDF.
#pragma once

#include <string_view>

#include "base/message.hpp"
#include "nxa/variable.hpp"

namespace nxa {

/// The values that the stored ones mean, as ordinary operations on them: integers are read as
/// unsigned if `_Unsigned` says so, those equal to `_FillValue` or a `missing_value` become NaN,
/// and the others are multiplied by `scale_factor`, then `add_offset` is added. Those attributes
/// and `valid_*` are removed.
///
/// The dtype is float32 if that holds the stored one and neither scale nor offset takes 64 bits,
/// else float64. An array without any of the five attributes stays as it is. Throws Error if one
/// of them holds no number.
[[nodiscard]] Variable decoded(const Variable& stored);

/// Only the values.
[[nodiscard]] Expr decode(const Expr& numbers, const Packing& packing);

/// The same values, which are no longer saved as they were stored.
[[nodiscard]] Variable unpacked(const Variable& variable);

/// If the variable has_packing, warns that "ACTION the values as stored", and returns true.
bool warn_of_packing(const Variable& variable, std::string_view label, std::string_view action,
                     const Warn& warn);

}  // namespace nxa
