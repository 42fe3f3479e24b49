#pragma once

#include <cstddef>
#include <span>

namespace nxa {

/// Bytes that come in order: from a pipe, or out of a decompressor. Failures throw Error, starting
/// with their name.
class ByteStream {
 public:
  virtual ~ByteStream() = default;

  /// Fills `to` with the next ones, and returns how many that were: fewer only at the end.
  [[nodiscard]] virtual std::size_t read(std::span<std::byte> to) = 0;

  /// Goes back to the first byte, if it can.
  [[nodiscard]] virtual bool restart() { return false; }
};

}  // namespace nxa
