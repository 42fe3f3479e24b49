#include <algorithm>
#include <climits>

extern "C" {
#include <lzf.h>
}

#include "base/fail.hpp"
#include "formats/codecs/codecs.hpp"
#include "formats/codecs/framing.hpp"

namespace nxa {

void lzf_decode(ChunkBytes& chunk, std::int64_t most_bytes) {
  const std::span<const std::byte> from = chunk.bytes();
  const std::span<std::byte> to =
      next_at_most(chunk, std::min<std::int64_t>(most_bytes, UINT_MAX), highest_ratio::lzf);
  // The library reads a byte before it looks at the size.
  const unsigned size =
      from.empty() ? 0 : lzf_decompress(from.data(), from.size(), to.data(), to.size());
  if (size == 0) fail_damaged("its LZF stream is invalid");
  chunk.shrink(size);
}

}  // namespace nxa
