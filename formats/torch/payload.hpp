// The Python `bytes` in a pickle, which may be a large array's elements.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "formats/torch/pickle.hpp"

namespace nxa::torch {

struct Payload {
  std::int64_t offset = 0;  ///< In the pickle's source.
  std::int64_t stored_bytes = 0;

  /// Protocol 2 has no bytes, so each is stored as the UTF-8 of the character with its code.
  bool is_spelled = false;

  /// As far as that can be told without reading it.
  [[nodiscard]] bool may_hold(std::int64_t bytes) const {
    return bytes <= stored_bytes && stored_bytes <= (is_spelled ? 2 : 1) * bytes;
  }
};

/// Nothing unless it is bytes, a bytearray or Python 2's str.
[[nodiscard]] std::optional<Payload> payload_in(const Value& value);

/// Its bytes, from offset 0. Those that are spelled are a stream, which starts again when it is
/// asked to go back. `name` is for messages.
[[nodiscard]] std::shared_ptr<ByteSource> open_payload(std::shared_ptr<ByteSource> pickle,
                                                       Payload payload, std::string name);

/// Reads a spelled one to count them.
[[nodiscard]] std::int64_t bytes_in(const Pickle& pickle, const Payload& payload);

}  // namespace nxa::torch
