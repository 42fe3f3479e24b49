// Arrays that store their values packed, by the CF conventions of NetCDF.
#pragma once

#include <memory>
#include <string_view>

#include "formats/format/format.hpp"

namespace nxa {

/// A Reader that gives the values that the arrays of `reader` mean: integers are read as unsigned
/// if `_Unsigned` says so, those equal to `_FillValue` or a `missing_value` become NaN, and the
/// others are multiplied by `scale_factor`, then `add_offset` is added. Those attributes and
/// `valid_*` are removed.
///
/// The dtype is float32 if that holds the stored one and neither scale nor offset takes 64 bits,
/// else float64. An array without any of the five attributes stays as it is. Opening one throws
/// Error if one of them holds no number.
[[nodiscard]] std::unique_ptr<Reader> unpacking(std::unique_ptr<Reader> reader);

/// The Reader that unpacking() was given, or `reader` itself if it did not come from there.
[[nodiscard]] Reader& stored_reader(Reader& reader);

/// If the array has_packing, warns that "ACTION the values as stored", and returns true.
bool warn_of_packing(const OpenArray& array, std::string_view action, const Warn& warn);

}  // namespace nxa
