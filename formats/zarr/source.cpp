#include "formats/zarr/source.hpp"

#include <unordered_map>
#include <utility>

#include "formats/common/chunked_source.hpp"
#include "formats/zarr/stored_chunks.hpp"
#include "kernels/copy.hpp"

namespace nxa::zarr {
namespace {

ConstBlock broadcast_fill(const ArrayNode& array, const Dims& shape) {
  return {array.fill.data(), array.info.dtype, shape, Dims::filled(shape.size(), 0)};
}

ChunkGrid grid_of(const ArrayInfo& info) { return {info.layout.shape(), *info.chunks}; }

class ArraySource final : public ChunkedSource {
 public:
  ArraySource(std::unique_ptr<StoredChunks> stored, const ArrayInfo& info)
      : ChunkedSource(stored->label(), info.dtype, grid_of(info), !info.compression.empty()),
        stored_(std::move(stored)) {}

  void finish() override { stored_->check_still_there(); }

 private:
  void decode_chunk(const Dims& index, ChunkBytes& chunk) override {
    if (stored_->read(index, chunk, [&] { stored_->codecs().decode(chunk); })) return;

    // Only what lies inside the array is touched, which may be little of the chunk.
    const Dtype dtype = traits().dtype;
    const Dims inside = grid().box(index).count;
    std::byte* data = chunk.next(product(grid().chunk()) * width_of(dtype)).data();
    copy_block(broadcast_fill(stored_->array(), inside),
               {data, dtype, inside, c_strides(grid().chunk())});
  }

  std::optional<ConstBlock> stand_in(const Dims& index, ChunkBytes& /*room*/) override {
    if (stored_->has(index)) return std::nullopt;
    return broadcast_fill(stored_->array(), grid().chunk());
  }

  std::unique_ptr<StoredChunks> stored_;
};

/// For shards that can only be decoded whole: behind another codec, or within a shard. A few bytes
/// can hold a vast one, so it keeps just the innermost chunks that are there.
class WholeShardSource final : public Source {
 public:
  WholeShardSource(std::unique_ptr<StoredChunks> stored, const ArrayInfo& info)
      : Source(
            chunked_traits(stored->label(), info.dtype, grid_of(info), !info.compression.empty())),
        stored_(std::move(stored)),
        shards_(grid_of(info)),
        parts_(shards_.useful_chunk(), stored_->codecs().innermost_chunk()) {}

  void read(const Box& box, const Block& to) override {
    shards_.for_each_piece(box, [&](const ChunkPiece& piece) {
      cache_.with_chunk(
          shards_.number(piece.chunk), [&](Shard& shard) { decode(piece.chunk, shard); },
          [&](const Shard& shard) {
            copy_from(shard, piece.within, to.part(piece.in_box, piece.within.count));
          });
    });
  }

  /// Rounds up, so that the shards which the planner counts on stay unless their parts are tiny.
  void set_cache_bytes(std::int64_t bytes) override {
    const std::int64_t planned = product(parts_.shape()) * width_of(traits().dtype);
    const std::int64_t parts = product(chunk_counts(parts_.shape(), parts_.chunk()));
    cache_.set_capacity(
        ceil_div(bytes - bytes % planned, parts * (part_bytes() + part_record_bytes)));
  }

  void finish() override { stored_->check_still_there(); }

 private:
  /// Its decoded parts, by their numbers.
  using Shard = std::unordered_map<std::int64_t, Memory>;

  // About what a part takes beside its elements.
  static constexpr std::int64_t part_record_bytes = 192;

  [[nodiscard]] std::int64_t part_bytes() const {
    return product(parts_.useful_chunk()) * width_of(traits().dtype);
  }

  void decode(const Dims& index, Shard& shard) {
    shard.clear();
    const Dims inside = shards_.box(index).count;
    const Dims& kept = parts_.useful_chunk();
    const auto keep = [&](const Dims& start, const ConstBlock& elements) {
      Dims part = start;
      for (int axis = 0; axis < start.size(); ++axis) {
        if (start[axis] >= inside[axis]) return;
        part[axis] /= parts_.chunk()[axis];
      }
      const Memory& memory = shard[parts_.number(part)] = allocate_memory(part_bytes());
      copy_piece(elements, whole_box(kept), dense_block(memory.get(), elements.dtype, kept));
    };
    ChunkBytes& bytes = thread_chunk_bytes();
    stored_->read(index, bytes, [&] { stored_->codecs().decode_parts(bytes, keep); });
  }

  void copy_from(const Shard& shard, const Box& box, const Block& to) const {
    const Dims& kept = parts_.useful_chunk();
    parts_.for_each_piece(box, [&](const ChunkPiece& piece) {
      const auto found = shard.find(parts_.number(piece.chunk));
      const ConstBlock part =
          found != shard.end() ? dense_block<const std::byte>(found->second.get(), to.dtype, kept)
                               : broadcast_fill(stored_->array(), kept);
      copy_piece(part, piece.within, to.part(piece.in_box, piece.within.count));
    });
  }

  std::unique_ptr<StoredChunks> stored_;
  ChunkGrid shards_;
  ChunkGrid parts_;  // Of one shard.
  ChunkCache<Shard> cache_;
};

}  // namespace

std::shared_ptr<Source> open_source(std::shared_ptr<const Store> store, ArrayNode array) {
  auto stored = std::make_unique<StoredChunks>(std::move(store), std::move(array));
  const ArrayInfo& info = stored->array().info;
  if (stored->codecs().is_sharded()) {
    return std::make_shared<WholeShardSource>(std::move(stored), info);
  }
  return std::make_shared<ArraySource>(std::move(stored), info);
}

}  // namespace nxa::zarr
