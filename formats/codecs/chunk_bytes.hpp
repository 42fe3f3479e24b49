#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "array/memory.hpp"

namespace nxa {

/// One chunk on its way through codecs. Each step reads one buffer and writes the other, and both
/// are reused from chunk to chunk.
class ChunkBytes {
 public:
  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  [[nodiscard]] std::int64_t size() const { return std::ssize(bytes_); }

  /// Makes the chunk `size` new bytes of any content, aligned for every dtype, and returns them.
  /// The old ones stay readable until the next call.
  std::span<std::byte> next(std::int64_t size) {
    std::swap(current_, previous_);
    bytes_ = {current_.take(size), static_cast<std::size_t>(size)};
    return bytes_;
  }

  /// Keeps the first `size` bytes.
  void shrink(std::int64_t size) { bytes_ = bytes_.first(size); }

  /// The memory at whose start the bytes lie. Swapping it for other memory takes them away.
  [[nodiscard]] Scratch& memory() { return current_; }

 private:
  Scratch current_;
  Scratch previous_;
  std::span<std::byte> bytes_;
};

/// The calling thread's own, which all chunked sources and sinks share.
[[nodiscard]] inline ChunkBytes& thread_chunk_bytes() {
  thread_local ChunkBytes bytes;
  return bytes;
}

}  // namespace nxa
