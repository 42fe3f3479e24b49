// The Python values that nxa knows without their classes' code, other than arrays.
#pragma once

#include <optional>
#include <vector>

#include "formats/torch/pickle.hpp"
#include "nxa/attribute.hpp"

namespace nxa::torch {

struct Container {
  bool has_keys = false;
  std::vector<Value> items;  ///< With keys, those and the values in turn.
};

/// A dict, list, tuple or set, or an instance that is no more than one, as an OrderedDict is.
[[nodiscard]] std::optional<Container> container_in(const Value& value);

/// None, a number, text, or what a string tells all of, such as a dtype, a device or a path.
[[nodiscard]] std::optional<Attribute::Value> single_value(const Pickle& pickle,
                                                           const Value& value);

}  // namespace nxa::torch
