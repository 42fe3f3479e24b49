// The calls by which PyTorch would rebuild its tensors. Errors do not name the file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "formats/torch/stored_array.hpp"

namespace nxa::torch {

/// Elements outside the pickle, which tensors are views of.
struct Storage {
  std::string key;
  std::string_view dtype;  ///< PyTorch's name for it.
  int width = 1;
  std::int64_t elements = 0;

  // PyTorch 0.3 could refer to a part of one.
  std::int64_t first = 0;
  std::int64_t count = 0;
};

/// Most writers give it as text, and some as a number.
[[nodiscard]] std::string storage_key_in(const Value& value);

/// Nothing for any other object. Throws Error if it is of an unknown class, or malformed.
[[nodiscard]] std::optional<Storage> storage_in(const Object& object);

/// A tensor, a parameter or a bare storage. `bits_as` is the dtype of elements of its width whose
/// type nxa lacks. Throws Damage if it reaches past its storage.
[[nodiscard]] Reading read_tensor(const Value& value, std::optional<Dtype> bits_as);

/// The dict of the attributes that Python code has given a tensor; None if it has none.
[[nodiscard]] Value attributes_of_tensor(const Value& value);

}  // namespace nxa::torch
