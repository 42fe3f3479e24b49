// What nxa's own code needs to know of a dtype, beyond the public header.
#pragma once

#include <cstdint>
#include <string_view>

#include "nxa/dtype.hpp"

namespace nxa {

/// The short names, separated by spaces: "e4m3 fp8". Empty if there is none.
[[nodiscard]] std::string_view aliases_of(Dtype dtype);

/// The bytes that an element takes in a Block, where a sub-byte element takes a whole one.
[[nodiscard]] int width_of(Dtype dtype);

[[nodiscard]] inline bool is_sub_byte(Dtype dtype) { return bits_of(dtype) < 8; }

/// The dtype of a complex number's parts; any other dtype itself.
[[nodiscard]] Dtype part_of(Dtype dtype);

[[nodiscard]] inline int alignment_of(Dtype dtype) { return width_of(part_of(dtype)); }

/// The bytes that `count` packed elements take.
[[nodiscard]] inline std::int64_t packed_bytes(Dtype dtype, std::int64_t count) {
  return (count * bits_of(dtype) + 7) / 8;
}

}  // namespace nxa
