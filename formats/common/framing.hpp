// The sizes and checksums that codecs put around their data.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "formats/common/chunk_bytes.hpp"
#include "formats/damage.hpp"
#include "kernels/unaligned.hpp"

namespace nxa {

/// Takes an encoded chunk apart from its start. Throws Damage if it ends too soon.
class FrameReader {
 public:
  explicit FrameReader(std::span<const std::byte> bytes) : rest_(bytes) {}

  [[nodiscard]] std::span<const std::byte> rest() const { return rest_; }

  std::span<const std::byte> take(std::uint64_t count) {
    if (count > rest_.size()) fail_damaged("it is cut off");
    const std::span<const std::byte> taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }

  std::uint64_t take_big_endian(int width) {
    std::uint64_t value = 0;
    for (const std::byte byte : take(width)) value = value << 8 | std::to_integer<unsigned>(byte);
    return value;
  }

 private:
  std::span<const std::byte> rest_;
};

/// No codec shrinks anything by more; zstd reaches it with 4 bytes for a run of 128 KiB. So a small
/// chunk that claims a huge size gets no memory for it.
inline constexpr std::int64_t highest_ratio = 32 << 10;

/// Room for as many decoded bytes as a chunk can give, up to `most_bytes`.
inline std::span<std::byte> next_at_most(ChunkBytes& chunk, std::int64_t most_bytes) {
  return chunk.next(std::min(most_bytes, chunk.size() * highest_ratio));
}

/// Room for the decoded bytes that a chunk says it has.
inline std::span<std::byte> next_stated(ChunkBytes& chunk, std::uint64_t stated,
                                        std::int64_t most_bytes) {
  if (stated > std::uint64_t(most_bytes)) fail_damaged("it decodes to more bytes than a chunk has");
  if (std::int64_t(stated) > chunk.size() * highest_ratio) {
    fail_damaged("its {} bytes cannot hold {}", chunk.size(), stated);
  }
  return chunk.next(std::int64_t(stated));
}

/// Removes the 32 little-endian bits at the chunk's end.
inline std::uint32_t take_checksum(ChunkBytes& chunk, std::string_view name) {
  const std::int64_t size = chunk.size() - std::int64_t{sizeof(std::uint32_t)};
  if (size < 0) fail_damaged("it is too short to hold its {} checksum", name);
  chunk.shrink(size);
  return load_unaligned<std::uint32_t>(chunk.bytes().data() + size);
}

}  // namespace nxa
