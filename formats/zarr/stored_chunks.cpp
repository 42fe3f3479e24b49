#include "formats/zarr/stored_chunks.hpp"

#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"

namespace nxa::zarr {
namespace {

/// For the indexes of the shards that were read last.
constexpr std::int64_t index_cache_bytes = 4 << 20;

}  // namespace

StoredChunks::StoredChunks(std::shared_ptr<const Store> store, ArrayNode array)
    : store_(std::move(store)),
      array_(std::move(array)),
      watch_(*store_, array_.info.name),
      sharding_(array_.codecs.plain_sharding()),
      files_(array_.info.layout.shape(), array_.codecs.chunk()) {
  if (sharding_ == nullptr) return;
  indexes_.set_capacity(ceil_div(index_cache_bytes, sharding_->index_bytes() + 1024));
}

std::string StoredChunks::label() const { return label_of(store_->name(), array_.info.name); }

const Codecs& StoredChunks::codecs() const {
  return sharding_ != nullptr ? sharding_->inner() : array_.codecs;
}

bool StoredChunks::has(const Dims& index) {
  return with_stored(index, /*wants_bytes=*/false,
                     [](const Blob& /*file*/, Sharding::Range /*range*/) {});
}

bool StoredChunks::read(const Dims& index, ChunkBytes& chunk, const std::function<void()>& decode) {
  return with_stored(index, /*wants_bytes=*/true, [&](const Blob& file, Sharding::Range range) {
    if (range.bytes > codecs().most_stored_bytes()) fail_damaged("it is far larger than a chunk");
    file.read(range.offset, chunk.next(range.bytes));
    decode();
  });
}

bool StoredChunks::with_stored(const Dims& index, bool wants_bytes, const Use& use) {
  Dims file_index = index;
  Dims inner_index = index;
  for (int axis = 0; sharding_ != nullptr && axis < index.size(); ++axis) {
    file_index[axis] /= sharding_->counts()[axis];
    inner_index[axis] %= sharding_->counts()[axis];
  }
  const std::string key = array_.keys.key(array_.info.name, file_index);
  const std::unique_ptr<Blob> file = sharding_ == nullptr && wants_bytes
                                         ? store_->open_whole(key, codecs().most_stored_bytes())
                                         : store_->open(key);
  watch_.note_lookup(key, /*is_absent=*/!file);
  if (!file) return false;
  try {
    const std::optional<Sharding::Range> range = sharding_ != nullptr
                                                     ? find_inner(*file, file_index, inner_index)
                                                     : Sharding::Range{0, file->size()};
    if (range) use(*file, *range);
    watch_.check(*file);
    return range.has_value();
  } catch (const Damage&) {
    watch_.check(*file);
    rethrow_in(fmt::format("{}: the chunk is damaged", file->name()));
  }
}

std::optional<Sharding::Range> StoredChunks::find_inner(const Blob& shard, const Dims& shard_index,
                                                        const Dims& inner_index) {
  const std::int64_t shard_bytes = shard.size();
  const auto read_index = [&](Scratch& memory) {
    ChunkBytes index;
    const Sharding::Range place = sharding_->index_range(shard_bytes);
    shard.read(place.offset, index.next(place.bytes));
    sharding_->decode_index(index);
    std::swap(memory, index.memory());
  };
  std::optional<Sharding::Range> range;
  indexes_.with_chunk(files_.number(shard_index), read_index, [&](const Scratch& index) {
    range = sharding_->find(index.data(), inner_index, shard_bytes);
  });
  return range;
}

}  // namespace nxa::zarr
