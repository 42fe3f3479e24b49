#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "formats/gguf/decoders.hpp"
#include "nxa/dtype.hpp"

namespace nxa::gguf {

/// One of ggml's types. A tensor's rows consist of whole blocks.
struct TensorType {
  std::uint32_t code;
  std::string_view name;
  int elements;  ///< Of a block.
  int bytes;     ///< Likewise.

  std::optional<Dtype> dtype = {};    ///< If it is not quantised.
  std::optional<Scheme> scheme = {};  ///< If it is, and nxa decodes it.

  /// Where a block's float16 scales lie, which a big-endian file swaps.
  int first_half = 0;
  int halves = 0;

  /// Writers do not agree on the byte order of Q5's word of fifth bits.
  [[nodiscard]] bool decodes(bool big_endian) const {
    return scheme && !(big_endian && (scheme == Scheme::q5_0 || scheme == Scheme::q5_1));
  }
};

/// Null for a code that ggml did not have when this was written.
[[nodiscard]] const TensorType* find_type(std::uint32_t code);

}  // namespace nxa::gguf
