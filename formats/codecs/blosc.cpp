#include <blosc.h>

#include <algorithm>

#include "formats/codecs/codecs.hpp"
#include "formats/codecs/framing.hpp"

namespace nxa {

void blosc_decode(ChunkBytes& chunk, std::int64_t most_bytes) {
  FrameReader frame(chunk.bytes());
  const std::byte* from = frame.take(BLOSC_MIN_HEADER_LENGTH).data();
  // Some writers leave bytes after the buffer, whose length is the header's last word.
  const auto stored = load_unaligned<std::uint32_t>(from, 3);
  std::size_t size = 0;
  if (stored > chunk.size() || blosc_cbuffer_validate(from, stored, &size) < 0) {
    fail_damaged("its Blosc header is invalid");
  }
  // Some releases of the library make room for several blocks before they look at that size.
  constexpr std::size_t harmless_block_bytes = 16 << 20;
  if (load_unaligned<std::uint32_t>(from, 2) > std::max(size, harmless_block_bytes)) {
    fail_damaged("its Blosc blocks are larger than all of it");
  }
  const std::span<std::byte> to = next_stated(chunk, size, most_bytes, highest_ratio::zstd);
  if (blosc_decompress_ctx(from, to.data(), to.size(), /*numinternalthreads=*/1) !=
      std::ssize(to)) {
    fail_damaged("its Blosc buffer is invalid");
  }
}

}  // namespace nxa
