#include <libdeflate.h>

#include <cstring>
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

/// A thorough search for matches gains little where little is saved, as in noisy numbers, or where
/// little is left, as in masks and labels. So up to the default level, only the rest get one.
bool is_good_enough(int level, std::size_t plain, std::size_t deflated) {
  return level == 1 || 5 * deflated > 2 * plain || 50 * deflated < plain;
}

/// Whether pieces from all over `from` promise that. `room` is overwritten.
bool may_be_good_enough(int level, std::span<const std::byte> from, std::span<std::byte> room) {
  constexpr std::size_t pieces = 16;
  constexpr std::size_t piece_bytes = 2 << 10;
  const std::size_t pitch = from.size() / pieces;
  if (pitch < 4 * piece_bytes) return true;
  const std::span<std::byte> sample = room.first(pieces * piece_bytes);
  for (std::size_t i = 0; i < pieces; ++i) {
    std::memcpy(&sample[i * piece_bytes], &from[i * pitch + (pitch - piece_bytes) / 2],
                piece_bytes);
  }
  const auto size = quick_deflate(sample, room.subspan(sample.size()), DeflateFrame::zlib);
  // A sample deflates worse than the whole, most of all where little is left.
  return size && (is_good_enough(level, sample.size(), *size) ||
                  is_good_enough(level, sample.size(), *size / 3));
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
  if (is_quick && from.size() >= least_quick_bytes && may_be_good_enough(level, from, to)) {
    const std::optional<std::size_t> size = quick_deflate(from, to, frame);
    if (size && is_good_enough(level, from.size(), *size)) return chunk.shrink(*size);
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
