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

/// Whether it makes the stored values other than the meant ones: it is a scale, an offset,
/// `_Unsigned`, or a fill or missing value other than NaN.
[[nodiscard]] bool packs(const Attribute& attribute);
[[nodiscard]] bool has_packing(const Attributes& attributes);

/// The names of the attributes that pack one of two arrays, but not the other in the same way.
[[nodiscard]] std::vector<std::string> packing_differences(const Attributes& a,
                                                           const Attributes& b);

/// Casts the fill, missing and valid-range attributes to `dtype`, as their array's values would be.
/// Returns the names of those that are out of its range, or not numbers.
[[nodiscard]] std::vector<std::string> match_dtype(Attributes& attributes, Dtype dtype);

/// Whether two attributes hold the same numbers, once those are float64.
[[nodiscard]] bool equal_numbers(const Array& a, const Array& b);

/// Whether `_Unsigned` says that the elements of `from` mean other values than a cast to `to`
/// keeps.
[[nodiscard]] bool loses_unsigned(const Attributes& attributes, Dtype from, Dtype to);

}  // namespace nxa
