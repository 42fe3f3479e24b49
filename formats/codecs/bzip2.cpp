#include <bzlib.h>

#include <algorithm>
#include <climits>
#include <memory>

#include "base/fail.hpp"
#include "formats/codecs/codecs.hpp"
#include "formats/codecs/framing.hpp"

namespace nxa {
namespace {

/// Removes one stream from the start of `from`, and the bytes that it gives from that of `to`.
void take_bzip2_stream(std::span<std::byte>& from, std::span<std::byte>& to) {
  bz_stream stream{};
  if (BZ2_bzDecompressInit(&stream, /*verbosity=*/0, /*small=*/0) != BZ_OK) fail("out of memory");
  const std::unique_ptr<bz_stream, decltype(&BZ2_bzDecompressEnd)> ending(&stream,
                                                                          BZ2_bzDecompressEnd);
  for (int result = BZ_OK; result != BZ_STREAM_END;) {
    const unsigned offered = std::min<std::size_t>(from.size(), UINT_MAX);
    const unsigned room = std::min<std::size_t>(to.size(), UINT_MAX);
    stream.next_in = reinterpret_cast<char*>(from.data());
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<char*>(to.data());
    stream.avail_out = room;
    result = BZ2_bzDecompress(&stream);
    if (result == BZ_MEM_ERROR) fail("out of memory");
    if (result < 0) fail_damaged("its bzip2 stream is invalid");
    if (result == BZ_OK && stream.avail_in == offered && stream.avail_out == room) {
      if (from.empty()) fail_damaged("it is cut off");
      fail_damaged("it decodes to more bytes than a chunk has, or may have for its size");
    }
    from = from.subspan(offered - stream.avail_in);
    to = to.subspan(room - stream.avail_out);
  }
}

}  // namespace

void bzip2_decode(ChunkBytes& chunk, std::int64_t most_bytes) {
  std::span<std::byte> from = chunk.bytes();
  // It is the one codec that can go past the limit of check_expansion() by itself.
  const std::int64_t allowed = std::max(free_expansion_bytes, chunk.size() * highest_ratio::zstd);
  std::span<std::byte> to =
      next_at_most(chunk, std::min(most_bytes, allowed), highest_ratio::bzip2);
  do {
    take_bzip2_stream(from, to);
  } while (!from.empty());
  chunk.shrink(chunk.size() - std::ssize(to));
}

}  // namespace nxa
