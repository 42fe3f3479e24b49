// What the CF conventions' attributes say of an array's values.
#pragma once

#include "formats/attributes.hpp"

namespace nxa {

/// Whether it is a fill or missing value.
[[nodiscard]] bool marks_missing(const Attribute& attribute);

/// Whether it is `valid_min`, `valid_max` or `valid_range`, outside which readers mask values.
[[nodiscard]] bool limits_values(const Attribute& attribute);

/// Whether two attributes hold the same numbers, once those are float64.
[[nodiscard]] bool equal_numbers(const Array& a, const Array& b);

/// Whether `_Unsigned` says that the elements of `from` mean other values than a cast to `to`
/// keeps.
[[nodiscard]] bool loses_unsigned(const Attributes& attributes, Dtype from, Dtype to);

}  // namespace nxa
