#include "formats/elements/chunked_source.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "kernels/copy.hpp"

namespace nxa {
namespace {

// About what the cache's records of a chunk take; the budget must hold for tiny chunks too.
constexpr std::int64_t least_entry_bytes = 256;

}  // namespace

SourceTraits chunked_traits(std::string name, Dtype dtype, const ChunkGrid& grid, bool compressed,
                            ReadPrice price) {
  return {.name = std::move(name),
          .dtype = dtype,
          .layout = Layout(grid.shape()),
          .chunks = grid.useful_chunk(),
          .compressed = compressed,
          .read_price = price};
}

void copy_piece(const ConstBlock& chunk, const Box& within, const Block& to) {
  ConstBlock from = chunk.part(within.start, within.count);
  for (int axis = 0; axis < from.rank(); ++axis) from.strides[axis] *= within.step[axis];
  copy_block(from, to);
}

ChunkedSource::ChunkedSource(std::string name, Dtype dtype, ChunkGrid grid, bool compressed,
                             ReadPrice price)
    : Source(chunked_traits(std::move(name), dtype, grid, compressed, price)),
      grid_(std::move(grid)) {}

void ChunkedSource::read(const Box& box, const Block& to) {
  const bool caching = cache_.capacity() > 0;
  const bool large = product(grid_.chunk()) * width_of(to.dtype) > large_chunk_bytes;
  grid_.for_each_piece(box, [&](const ChunkPiece& piece) {
    const Block part = to.part(piece.in_box, piece.within.count);
    if (const Fill* fill = large ? stand_in(piece.chunk) : nullptr) {
      return copy_piece(fill->broadcast(grid_.chunk()), piece.within, part);
    }
    if (!caching || piece.within.count == grid_.box(piece.chunk).count) {
      copy_piece(decode(piece.chunk, thread_chunk_bytes()), piece.within, part);
      return;
    }
    cache_.with_chunk(
        grid_.number(piece.chunk), [&](Scratch& memory) { decode_into(piece.chunk, memory); },
        [&](const Scratch& kept) {
          copy_piece(dense_block(kept.data(), to.dtype, grid_.useful_chunk()), piece.within, part);
        });
  });
}

void ChunkedSource::set_cache_bytes(std::int64_t bytes) {
  cache_.set_capacity(bytes < kept_bytes() ? 0
                                           : ceil_div(bytes - kept_bytes() + 1,
                                                      std::max(kept_bytes(), least_entry_bytes)));
}

std::int64_t ChunkedSource::kept_bytes() const {
  return product(grid_.useful_chunk()) * width_of(traits().dtype);
}

ConstBlock ChunkedSource::decode(const Dims& index, ChunkBytes& chunk) {
  decode_chunk(index, chunk);
  const std::int64_t expected = product(grid_.chunk()) * width_of(traits().dtype);
  if (chunk.size() != expected) {
    fail_damaged("{}: the chunk at {} is damaged: it holds {} bytes, not {}", traits().name,
                 grid_.box(index).start, chunk.size(), expected);
  }
  return dense_block(chunk.bytes().data(), traits().dtype, grid_.chunk());
}

void ChunkedSource::decode_into(const Dims& index, Scratch& memory) {
  ChunkBytes& chunk = thread_chunk_bytes();
  const ConstBlock decoded = decode(index, chunk);
  const Dims& kept = grid_.useful_chunk();

  // Trading buffers saves a copy, but the cache must not get one much larger than it counts on.
  if (kept == grid_.chunk() && chunk.memory().capacity() <= chunk.size() + chunk.size() / 32) {
    std::swap(memory, chunk.memory());
  } else {
    copy_piece(decoded, whole_box(kept),
               dense_block(memory.take(kept_bytes()), decoded.dtype, kept));
  }
}

}  // namespace nxa
