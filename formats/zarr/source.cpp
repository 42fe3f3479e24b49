#include "formats/zarr/source.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/names.hpp"
#include "formats/codecs/framing.hpp"
#include "formats/elements/chunked_source.hpp"
#include "formats/zarr/stored_chunks.hpp"
#include "kernels/copy.hpp"

namespace nxa::zarr {
namespace {

// A smaller allocation would cost too much beside its elements.
constexpr std::int64_t least_tile_bytes = 16 << 10;

ChunkGrid grid_of(const ArrayInfo& info) { return {info.layout.shape(), *info.chunks}; }

class ArraySource final : public ChunkedSource {
 public:
  ArraySource(std::unique_ptr<StoredChunks> stored, const ArrayInfo& info)
      : ChunkedSource(stored->label(), info.dtype, grid_of(info), !info.compression.empty(),
                      stored->price()),
        stored_(std::move(stored)) {}

  void finish() override { stored_->finish(); }

 private:
  void decode_chunk(const Dims& index, ChunkBytes& chunk) override {
    if (stored_->read(index, chunk, [&] { stored_->codecs().decode(chunk); })) return;

    // Only what lies inside the array is touched, which may be little of the chunk.
    const Dtype dtype = traits().dtype;
    const Dims inside = grid().box(index).count;
    std::byte* data = chunk.next(product(grid().chunk()) * width_of(dtype)).data();
    copy_block(fill_.broadcast(inside), {data, dtype, inside, c_strides(grid().chunk())});
  }

  const Fill* stand_in(const Dims& index) override {
    return stored_->has(index) ? nullptr : &fill_;
  }

  std::unique_ptr<StoredChunks> stored_;
  const Fill& fill_ = stored_->array().fill;
};

/// Cuts a shard into tiles of whole innermost chunks.
ChunkGrid tiles_of(const Dims& shard, const Dims& innermost, Dtype dtype) {
  const std::int64_t together = least_tile_bytes / width_of(dtype) / product(innermost);
  Dims tile = slab_chunks(chunk_counts(shard, innermost), together);
  for (int axis = 0; axis < tile.size(); ++axis) tile[axis] *= innermost[axis];
  return {shard, tile};
}

/// For shards that can only be decoded whole: behind another codec, or within a shard. A few bytes
/// can hold a vast one, so it keeps just the tiles in which something is stored.
class WholeShardSource final : public Source {
 public:
  WholeShardSource(std::unique_ptr<StoredChunks> stored, const ArrayInfo& info)
      : Source(chunked_traits(stored->label(), info.dtype, grid_of(info), !info.compression.empty(),
                              stored->price())),
        stored_(std::move(stored)),
        shards_(grid_of(info)),
        tiles_(tiles_of(shards_.useful_chunk(), stored_->codecs().innermost_chunk(), info.dtype)) {}

  void read(const Box& box, const Block& to) override {
    shards_.for_each_piece(box, [&](const ChunkPiece& piece) {
      cache_.with_chunk(
          shards_.number(piece.chunk), [&](Shard& shard) { decode(piece.chunk, shard); },
          [&](const Shard& shard) {
            copy_from(shard, piece.within, to.part(piece.in_box, piece.within.count));
          });
    });
  }

  void set_cache_bytes(std::int64_t bytes) override {
    cache_.set_capacity(bytes / (product(tiles_.shape()) * width_of(traits().dtype)));
  }

  void finish() override { stored_->finish(); }

 private:
  /// Its tiles, by their numbers. They end where the array does.
  using Shard = std::unordered_map<std::int64_t, Memory>;

  void decode(const Dims& index, Shard& shard) {
    shard.clear();
    const Dims inside = shards_.box(index).count;
    std::int64_t stored_bytes = 0;
    const auto keep = [&](const Dims& start, const ConstBlock& elements) {
      Box box = whole_box(elements.shape);
      for (int axis = 0; axis < box.rank(); ++axis) {
        if (start[axis] >= inside[axis]) return;
        box.set(axis, start[axis], std::min(box.count[axis], inside[axis] - start[axis]));
      }
      tiles_.for_each_piece(box, [&](const ChunkPiece& piece) {
        check_expansion(stored_bytes,
                        std::ssize(shard) * product(tiles_.chunk()) * width_of(fill_.dtype));
        const Block tile = tile_for(piece, shard);
        copy_block(elements.part(piece.in_box, box.count),
                   tile.part(piece.within.start, box.count));
      });
    };
    ChunkBytes& bytes = thread_chunk_bytes();
    stored_->read(index, bytes, [&] {
      stored_bytes = bytes.size();
      stored_->codecs().decode_parts(bytes, keep);
    });
  }

  /// The tile to which `piece` is about to be written.
  Block tile_for(const ChunkPiece& piece, Shard& shard) const {
    const Dims shape = tiles_.box(piece.chunk).count;
    Memory& memory = shard[tiles_.number(piece.chunk)];
    const bool is_new = !memory;
    if (is_new) memory = allocate_memory(product(shape) * width_of(fill_.dtype));
    const Block tile = dense_block(memory.get(), fill_.dtype, shape);
    if (is_new && piece.within.count != shape) copy_block(fill_.broadcast(shape), tile);
    return tile;
  }

  void copy_from(const Shard& shard, const Box& box, const Block& to) const {
    tiles_.for_each_piece(box, [&](const ChunkPiece& piece) {
      const Dims shape = tiles_.box(piece.chunk).count;
      const auto found = shard.find(tiles_.number(piece.chunk));
      const ConstBlock tile =
          found != shard.end() ? dense_block<const std::byte>(found->second.get(), to.dtype, shape)
                               : fill_.broadcast(shape);
      copy_piece(tile, piece.within, to.part(piece.in_box, piece.within.count));
    });
  }

  std::unique_ptr<StoredChunks> stored_;
  const Fill& fill_ = stored_->array().fill;
  ChunkGrid shards_;
  ChunkGrid tiles_;  // Of one shard.
  ChunkCache<Shard> cache_;
};

}  // namespace

std::shared_ptr<Source> open_source(std::shared_ptr<const Store> store, ArrayNode array) {
  if (product(*array.info.chunks) * width_of(array.info.dtype) > large_chunk_bytes &&
      has_only_metadata(*store, array.info.name)) {
    check_folder(*store, array.info.name);
    return fill_source(label_of(store->name(), array.info.name), array.info.layout.shape(),
                       std::move(array.fill));
  }
  auto stored = std::make_unique<StoredChunks>(std::move(store), std::move(array));
  const ArrayInfo& info = stored->array().info;
  if (stored->codecs().is_sharded()) {
    return std::make_shared<WholeShardSource>(std::move(stored), info);
  }
  return std::make_shared<ArraySource>(std::move(stored), info);
}

}  // namespace nxa::zarr
