#include <libdeflate.h>

#include <memory>

#include "base/fail.hpp"
#include "formats/codecs/codecs.hpp"
#include "formats/codecs/framing.hpp"
#include "formats/codecs/quick_deflate.hpp"

namespace nxa {
namespace {

struct Free {
  void operator()(libdeflate_compressor* state) const { libdeflate_free_compressor(state); }
  void operator()(libdeflate_decompressor* state) const { libdeflate_free_decompressor(state); }
};

libdeflate_compressor* thread_compressor(int level) {
  thread_local std::unique_ptr<libdeflate_compressor, Free> state;
  thread_local int state_level = 0;
  if (!state || state_level != level) state.reset(libdeflate_alloc_compressor(level));
  if (!state) fail("cannot start deflate at level {}", level);
  state_level = level;
  return state.get();
}

libdeflate_decompressor* thread_decompressor() {
  thread_local std::unique_ptr<libdeflate_decompressor, Free> state;
  if (!state) state.reset(libdeflate_alloc_decompressor());
  if (!state) fail("out of memory");
  return state.get();
}

template <auto bound, auto compress>
void encode(ChunkBytes& chunk, int level, DeflateFrame frame) {
  constexpr int highest_quick_level = 4;
  constexpr std::size_t least_quick_bytes = 16 << 10;
  const bool is_quick = level >= 1 && level <= highest_quick_level;
  // Levels are zlib's. Its low ones give the sizes that libdeflate has at half of them.
  libdeflate_compressor* state = thread_compressor(is_quick ? (level + 1) / 2 : level);
  const std::span<const std::byte> from = chunk.bytes();
  const std::span<std::byte> to = chunk.next(bound(state, from.size()));
  if (is_quick && from.size() >= least_quick_bytes) {
    const auto attempt = level == 1 ? quick_deflate : quick_deflate_if_good;
    if (const auto size = attempt(from, to, frame)) return chunk.shrink(*size);
  }
  chunk.shrink(compress(state, from.data(), from.size(), to.data(), to.size()));
}

template <auto decompress>
void decode(ChunkBytes& chunk, std::int64_t most_bytes) {
  const std::span<const std::byte> from = chunk.bytes();
  const std::span<std::byte> to = next_at_most(chunk, most_bytes, highest_ratio::deflate);
  std::size_t size = 0;
  const libdeflate_result result =
      decompress(thread_decompressor(), from.data(), from.size(), to.data(), to.size(), &size);
  if (result == LIBDEFLATE_INSUFFICIENT_SPACE) {
    fail_damaged("it inflates to more bytes than a chunk has");
  }
  if (result != LIBDEFLATE_SUCCESS) fail_damaged("its deflate stream is invalid");
  chunk.shrink(size);
}

}  // namespace

void zlib_encode(ChunkBytes& chunk, int level) {
  encode<libdeflate_zlib_compress_bound, libdeflate_zlib_compress>(chunk, level,
                                                                   DeflateFrame::zlib);
}

void zlib_decode(ChunkBytes& chunk, std::int64_t most_bytes) {
  decode<libdeflate_zlib_decompress>(chunk, most_bytes);
}

void gzip_encode(ChunkBytes& chunk, int level) {
  encode<libdeflate_gzip_compress_bound, libdeflate_gzip_compress>(chunk, level,
                                                                   DeflateFrame::gzip);
}

void gzip_decode(ChunkBytes& chunk, std::int64_t most_bytes) {
  decode<libdeflate_gzip_decompress>(chunk, most_bytes);
}

void inflate_block(std::span<const std::byte> from, std::span<std::byte> to) {
  if (libdeflate_deflate_decompress(thread_decompressor(), from.data(), from.size(), to.data(),
                                    to.size(), nullptr) != LIBDEFLATE_SUCCESS) {
    fail_damaged("its deflate stream is invalid");
  }
}

}  // namespace nxa
