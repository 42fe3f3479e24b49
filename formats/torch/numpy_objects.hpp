// NumPy's arrays and scalars in a pickle. Errors do not name the file.
#pragma once

#include <optional>
#include <string>

#include "formats/torch/stored_array.hpp"

namespace nxa::torch {

/// Whether a call of this global gives an array.
[[nodiscard]] bool makes_numpy_array(std::string_view global);

/// Throws Damage if its bytes do not fit its shape.
[[nodiscard]] Reading read_numpy_array(const Value& value);

/// A scalar, with its dtype, or the string of a dtype. Nothing for any other value.
[[nodiscard]] std::optional<Attribute::Value> numpy_plain_value(const Pickle& pickle,
                                                                const Value& value);

}  // namespace nxa::torch
