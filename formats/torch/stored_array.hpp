#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "formats/format/contents.hpp"
#include "formats/torch/payload.hpp"

namespace nxa::torch {

/// A tensor, whose elements lie in a storage outside the pickle, or a NumPy array, within it.
struct StoredArray {
  Dtype dtype{};
  Layout layout;
  std::variant<std::string, Payload> place;  ///< The first is a storage's key.
  std::int64_t offset = 0;                   ///< In bytes, within that.
  bool big_endian = false;                   ///< Of a payload. The file tells that of storages.

  /// For strings. The dtype is then that of their characters, which lie along one more axis.
  std::optional<Text> text;

  bool is_exponent = false;  ///< Whether the elements are E8M0's bytes, which are read as float32.
};

/// What an object of the pickle is to nxa: nothing if it is no array. An Unsupported has no name.
using Reading = std::variant<std::monostate, StoredArray, Unsupported>;

/// Nothing unless it is a tuple of at most max_rank integers.
[[nodiscard]] inline std::optional<Dims> dims_in(const Value& value) {
  const Value tuple =
      class_of(value) == "torch.Size" ? item_of(object_in(value)->arguments(), 0) : value;
  if (object_in(tuple, Object::Kind::sequence) == nullptr) return std::nullopt;
  Dims dims;
  for (const Value& item : sequence_in(tuple)) {
    const auto* extent = std::get_if<std::int64_t>(&item);
    if (extent == nullptr || dims.size() == max_rank) return std::nullopt;
    dims.push_back(*extent);
  }
  return dims;
}

}  // namespace nxa::torch
