// From a pickle's graph of objects to names, arrays and attributes.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "formats/torch/stored_array.hpp"

namespace nxa::torch {

struct Members {
  std::map<std::string, StoredArray> arrays;
  std::map<std::string, Unsupported> unread;
  std::map<std::string, Attributes> attributes;  ///< By their group.
};

/// A container is a group if it holds an array or an object that is not read, and else one
/// attribute. A module's tensors have the names that they have in its state dict. `bits_as` is as
/// for read_tensor. Throws Error if sharing makes far more of it than the pickle's size accounts
/// for.
[[nodiscard]] Members members_of(const Pickle& pickle, std::optional<Dtype> bits_as);

}  // namespace nxa::torch
