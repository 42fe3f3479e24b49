#include <libdeflate.h>

#include <memory>

#include "array/fail.hpp"
#include "formats/common/codecs.hpp"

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

}  // namespace

void zlib_encode(ChunkBytes& chunk, int level) {
  libdeflate_compressor* state = thread_compressor(level);
  const std::span<const std::byte> from = chunk.bytes();
  const std::span<std::byte> to = chunk.next(libdeflate_zlib_compress_bound(state, from.size()));
  chunk.shrink(libdeflate_zlib_compress(state, from.data(), from.size(), to.data(), to.size()));
}

void zlib_decode(ChunkBytes& chunk, std::int64_t most_bytes) {
  const std::span<const std::byte> from = chunk.bytes();
  const std::span<std::byte> to = chunk.next(most_bytes);
  std::size_t size = 0;
  const libdeflate_result result = libdeflate_zlib_decompress(
      thread_decompressor(), from.data(), from.size(), to.data(), to.size(), &size);
  if (result == LIBDEFLATE_INSUFFICIENT_SPACE) fail("it inflates to more bytes than a chunk has");
  if (result != LIBDEFLATE_SUCCESS) fail("its deflate stream is invalid");
  chunk.shrink(size);
}

}  // namespace nxa
