#include <blosc.h>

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
  const std::span<std::byte> to = next_stated(chunk, size, most_bytes, highest_ratio::zstd);
  if (blosc_decompress_ctx(from, to.data(), to.size(), /*numinternalthreads=*/1) !=
      std::ssize(to)) {
    fail_damaged("its Blosc buffer is invalid");
  }
}

}  // namespace nxa
