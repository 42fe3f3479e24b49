#include <zstd.h>

#include <memory>

#include "formats/common/codecs.hpp"
#include "formats/damage.hpp"

namespace nxa {
namespace {

struct Free {
  void operator()(ZSTD_CCtx* state) const { ZSTD_freeCCtx(state); }
  void operator()(ZSTD_DCtx* state) const { ZSTD_freeDCtx(state); }
};

template <class State>
State* thread_state(State* (*create)()) {
  thread_local std::unique_ptr<State, Free> state;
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

void compress(ChunkBytes& chunk, int level, bool checksum, std::int64_t parts) {
  ZSTD_CCtx* state = thread_state(ZSTD_createCCtx);
  ZSTD_CCtx_setParameter(state, ZSTD_c_compressionLevel, level);
  ZSTD_CCtx_setParameter(state, ZSTD_c_checksumFlag, checksum ? 1 : 0);
  const std::byte* from = chunk.bytes().data();
  const std::size_t each = chunk.size() / parts;
  const std::span<std::byte> to = chunk.next(parts * ZSTD_compressBound(each));
  std::size_t done = 0;
  for (std::int64_t part = 0; part < parts; ++part) {
    const std::size_t size =
        ZSTD_compress2(state, to.data() + done, to.size() - done, from + part * each, each);
    if (ZSTD_isError(size) != 0) fail("cannot compress with zstd: {}", ZSTD_getErrorName(size));
    done += size;
  }
  chunk.shrink(done);
}

}  // namespace

void zstd_encode(ChunkBytes& chunk, int level, bool checksum) {
  compress(chunk, level, checksum, /*parts=*/1);
}

void zstd_encode_parts(ChunkBytes& chunk, int level, std::int64_t parts) {
  compress(chunk, level, /*checksum=*/false, parts);
}

void zstd_decode(ChunkBytes& chunk, std::int64_t most_bytes) {
  const std::span<const std::byte> from = chunk.bytes();
  chunk.shrink(decompress(from, chunk.next(most_bytes)));
}

void zstd_decode_block(std::span<const std::byte> from, std::span<std::byte> to) {
  if (decompress(from, to) != to.size()) fail_damaged("one of its zstd frames is too short");
}

}  // namespace nxa
