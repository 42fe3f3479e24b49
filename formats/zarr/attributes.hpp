// An array's attributes in JSON, which has no dtypes and no NaN, as xarray spells and means them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "attributes/json_value.hpp"
#include "formats/format/format.hpp"
#include "formats/zarr/keys.hpp"

namespace nxa::zarr {

/// Marks an array of bool as one of bit, which the format lacks.
inline constexpr std::string_view dtype_attribute = "nxa:dtype";

/// Where xarray has the names of the axes in version 2.
inline constexpr std::string_view dimensions_attribute = "_ARRAY_DIMENSIONS";

/// The field of an array's metadata for what the rest of it cannot tell. Other readers skip it.
inline constexpr std::string_view notes_key = "nxa";

[[nodiscard]] bool has_axis_names(const ArraySpec& spec);

/// Both give an object. In version 2 that has the axes' names, and lacks a `_FillValue` that
/// `is_told_by_fill`.
[[nodiscard]] std::string attributes_text(const ArraySpec& spec, Version version,
                                          bool is_told_by_fill);
[[nodiscard]] std::string attributes_text(const Attributes& group);

/// The value of that field; nothing if there is no need for one.
[[nodiscard]] std::optional<std::string> notes_text(const ArraySpec& spec);

/// Gives the attributes that were parsed their dtypes, and the axes their marks of being unlimited.
void restore_from_json(ArrayInfo& info, const std::optional<JsonValue>& notes);

}  // namespace nxa::zarr
