// What the CF conventions' attributes say of an array's values.
#pragma once

#include <string>
#include <vector>

#include "attributes/attributes.hpp"

namespace nxa {

/// Whether it is a fill or missing value.
[[nodiscard]] bool marks_missing(const Attribute& attribute);

/// Whether it is `valid_min`, `valid_max` or `valid_range`, outside which readers mask values.
[[nodiscard]] bool limits_values(const Attribute& attribute);

/// Whether it is `scale_factor` or `add_offset`.
[[nodiscard]] bool scales_values(const Attribute& attribute);

/// Whether it is xarray's mark of booleans that are stored as bytes.
[[nodiscard]] bool marks_booleans(const Attribute& attribute);

/// Whether it is any of those, or `_Unsigned`.
[[nodiscard]] bool packs(const Attribute& attribute);

/// Whether a valid range with these numbers is for the values after scaling, and not for those that
/// are `stored`.
[[nodiscard]] bool limits_scaled_values(Dtype limit, Dtype stored, const Attributes& attributes);

/// Casts a fill, missing or valid-range attribute to `dtype`, as its array's values would be.
/// Returns false if it is out of that range, or no number. `all` are the array's attributes.
[[nodiscard]] bool match_dtype(Attribute& attribute, Dtype dtype, const Attributes& all);

/// What NetCDF's library puts where nothing was written. Nothing for a dtype that it lacks.
[[nodiscard]] std::optional<Array> netcdf_default_fill(Dtype dtype);

/// The narrowest of NetCDF's dtypes that holds every value of `dtype`, if any does.
[[nodiscard]] std::optional<Dtype> netcdf_dtype_for(Dtype dtype);

}  // namespace nxa
