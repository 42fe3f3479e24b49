// An array's attributes in JSON, which has no dtypes and no NaN, as xarray spells and means them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "attributes/json_value.hpp"
#include "formats/format/format.hpp"

namespace nxa::zarr {

/// Marks an array of bool as one of bit, which the format lacks.
inline constexpr std::string_view dtype_attribute = "nxa:dtype";

/// The field of an array's zarr.json for what the rest of it cannot tell. Other readers skip it.
inline constexpr std::string_view notes_key = "nxa";

[[nodiscard]] bool has_axis_names(const ArraySpec& spec);

/// Both give an object.
[[nodiscard]] std::string attributes_text(const ArraySpec& spec);
[[nodiscard]] std::string attributes_text(const Attributes& group);

/// The value of that field; nothing if there is no need for one.
[[nodiscard]] std::optional<std::string> notes_text(const ArraySpec& spec);

/// Gives the attributes that were parsed their dtypes, and the axes their marks of being unlimited.
void restore_from_json(ArrayInfo& info, const std::optional<JsonValue>& notes);

}  // namespace nxa::zarr
