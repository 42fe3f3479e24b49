// The sizes and checksums that codecs put around their data.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "formats/codecs/chunk_bytes.hpp"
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

/// The most that each codec shrinks anything by, so that a small chunk that claims a huge size gets
/// no memory for it. Blosc and bitshuffle may hold zstd.
namespace highest_ratio {
inline constexpr std::int64_t lzf = 88;
inline constexpr std::int64_t lz4 = 255;
inline constexpr std::int64_t deflate = 1032;
inline constexpr std::int64_t lzma = 8 << 10;
inline constexpr std::int64_t zstd = 32 << 10;
inline constexpr std::int64_t bzip2 = 2 << 20;
}  // namespace highest_ratio

/// What any stored bytes may decode to. Codecs that are stacked, and a shard that names one inner
/// chunk many times, could otherwise make gigabytes of a few hundred.
inline constexpr std::int64_t free_expansion_bytes = 256 << 20;

/// Throws Damage if `stored` bytes would give more than that, and more than any one codec could.
inline void check_expansion(std::int64_t stored, std::int64_t decoded) {
  if (decoded <= free_expansion_bytes || decoded / highest_ratio::zstd <= stored) return;
  fail_damaged(
      "its {} bytes may decode to more than {}, which is past the limit of {} times their size",
      stored, size_text(free_expansion_bytes), highest_ratio::zstd);
}

/// The same before a codec decodes `chunk`, which earlier ones may have made of the `stored` bytes.
inline void check_expansion(std::int64_t stored, const ChunkBytes& chunk, std::int64_t most_bytes) {
  check_expansion(stored, std::min(most_bytes, chunk.size() * highest_ratio::zstd));
}

/// Room for as many decoded bytes as a chunk can give, up to `most_bytes`.
inline std::span<std::byte> next_at_most(ChunkBytes& chunk, std::int64_t most_bytes,
                                         std::int64_t ratio) {
  return chunk.next(std::min(most_bytes, chunk.size() * ratio));
}

/// Room for the decoded bytes that a chunk says it has.
inline std::span<std::byte> next_stated(ChunkBytes& chunk, std::uint64_t stated,
                                        std::int64_t most_bytes, std::int64_t ratio) {
  if (stated > std::uint64_t(most_bytes)) fail_damaged("it decodes to more bytes than a chunk has");
  if (std::int64_t(stated) > chunk.size() * ratio) {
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
