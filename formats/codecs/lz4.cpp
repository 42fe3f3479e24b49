#include <lz4.h>

#include <algorithm>
#include <climits>

#include "formats/codecs/codecs.hpp"
#include "formats/codecs/framing.hpp"

namespace nxa {

void lz4_decode_block(std::span<const std::byte> from, std::span<std::byte> to) {
  if (std::max(from.size(), to.size()) > INT_MAX ||
      LZ4_decompress_safe(reinterpret_cast<const char*>(from.data()),
                          reinterpret_cast<char*>(to.data()), int(from.size()),
                          int(to.size())) != std::ssize(to)) {
    fail_damaged("its LZ4 block is invalid");
  }
}

void lz4_decode(ChunkBytes& chunk, std::int64_t most_bytes) {
  FrameReader from(chunk.bytes());
  const auto size = load_unaligned<std::uint32_t>(from.take(4).data());
  lz4_decode_block(from.rest(), next_stated(chunk, size, most_bytes, highest_ratio::lz4));
}

void lz4_blocks_decode(ChunkBytes& chunk, std::int64_t most_bytes) {
  FrameReader from(chunk.bytes());
  std::span<std::byte> to =
      next_stated(chunk, from.take_big_endian(8), most_bytes, highest_ratio::lz4);
  const std::size_t block_bytes = from.take_big_endian(4);
  while (!to.empty()) {
    const std::span<std::byte> block = to.first(std::min(block_bytes, to.size()));
    const std::span<const std::byte> stored = from.take(from.take_big_endian(4));
    if (stored.size() == block.size()) {
      std::ranges::copy(stored, block.begin());
    } else {
      lz4_decode_block(stored, block);
    }
    to = to.subspan(block.size());
  }
}

}  // namespace nxa
