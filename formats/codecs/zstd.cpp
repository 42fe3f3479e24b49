#include <zstd.h>

#include <memory>

#include "base/fail.hpp"
#include "formats/codecs/codecs.hpp"
#include "formats/codecs/framing.hpp"

namespace nxa {
namespace {

struct FreeZstd {
  void operator()(ZSTD_CCtx* state) const { ZSTD_freeCCtx(state); }
  void operator()(ZSTD_DCtx* state) const { ZSTD_freeDCtx(state); }
};

template <class State>
State* thread_state(State* (*create)()) {
  thread_local std::unique_ptr<State, FreeZstd> state;
  if (!state) state.reset(create());
  if (!state) fail("out of memory");
  return state.get();
}

std::size_t decompress(std::span<const std::byte> from, std::span<std::byte> to) {
  const std::size_t size = ZSTD_decompressDCtx(thread_state(ZSTD_createDCtx), to.data(), to.size(),
                                               from.data(), from.size());
  if (ZSTD_isError(size) != 0) {
    fail_damaged("its zstd frame is invalid ({})", ZSTD_getErrorName(size));
  }
  return size;
}

struct Settings {
  int level = 0;
  bool checksum = false;
  int shortest_match = 0;  ///< 0 leaves it to the level, as for the next.
  int table_bits = 0;
};

std::size_t compress(std::span<const std::byte> from, std::span<std::byte> to,
                     const Settings& settings) {
  ZSTD_CCtx* state = thread_state(ZSTD_createCCtx);
  ZSTD_CCtx_setParameter(state, ZSTD_c_compressionLevel, settings.level);
  ZSTD_CCtx_setParameter(state, ZSTD_c_checksumFlag, settings.checksum ? 1 : 0);
  ZSTD_CCtx_setParameter(state, ZSTD_c_minMatch, settings.shortest_match);
  ZSTD_CCtx_setParameter(state, ZSTD_c_hashLog, settings.table_bits);
  const std::size_t size = ZSTD_compress2(state, to.data(), to.size(), from.data(), from.size());
  if (ZSTD_isError(size) != 0) fail("cannot compress with zstd: {}", ZSTD_getErrorName(size));
  return size;
}

/// In planes of numbers most matches are chance, and cost more time and bytes than they save. So
/// level 1 looks only nearby, unless the lowest plane shows that the numbers themselves repeat.
Settings settings_for_planes(std::span<const std::byte> lowest, std::span<std::byte> room,
                             int level) {
  if (level != 1) return {level};
  const Settings far{.level = level, .shortest_match = 7};
  const Settings near{.level = level, .shortest_match = 7, .table_bits = 7};
  constexpr std::size_t probe_bytes = 32 << 10;
  if (lowest.size() < probe_bytes) return far;
  const auto probe = lowest.subspan((lowest.size() - probe_bytes) / 2, probe_bytes);
  return compress(probe, room, far) < compress(probe, room, near) * 9 / 10 ? far : near;
}

}  // namespace

void zstd_encode(ChunkBytes& chunk, int level, bool checksum) {
  const std::span<const std::byte> from = chunk.bytes();
  chunk.shrink(compress(from, chunk.next(ZSTD_compressBound(from.size())), {level, checksum}));
}

void zstd_encode_parts(ChunkBytes& chunk, int level, std::int64_t parts) {
  const std::span<const std::byte> from = chunk.bytes();
  const std::size_t each = from.size() / parts;
  const std::span<std::byte> to = chunk.next(parts * ZSTD_compressBound(each));
  const Settings settings = settings_for_planes(from.first(each), to, level);
  std::size_t done = 0;
  for (std::int64_t part = 0; part < parts; ++part) {
    done += compress(from.subspan(part * each, each), to.subspan(done), settings);
  }
  chunk.shrink(done);
}

void zstd_decode(ChunkBytes& chunk, std::int64_t most_bytes) {
  const std::span<const std::byte> from = chunk.bytes();
  chunk.shrink(decompress(from, next_at_most(chunk, most_bytes, highest_ratio::zstd)));
}

std::uint64_t zstd_stated_bytes(std::span<const std::byte> from, std::uint64_t otherwise) {
  const auto size = ZSTD_getFrameContentSize(from.data(), from.size());
  return size == ZSTD_CONTENTSIZE_UNKNOWN || size == ZSTD_CONTENTSIZE_ERROR ? otherwise : size;
}

void zstd_decode_block(std::span<const std::byte> from, std::span<std::byte> to) {
  if (decompress(from, to) != to.size()) fail_damaged("one of its zstd frames is too short");
}

}  // namespace nxa
