#include "formats/zarr/shard_files.hpp"

#include <algorithm>
#include <utility>

#include "array/axes.hpp"
#include "formats/codecs/codecs.hpp"
#include "kernels/unaligned.hpp"

namespace nxa::zarr {

ShardFiles::ShardFiles(const OutputFolder& folder, std::string array, const Dims& shape,
                       const Tiling& tiling, ChunkKeys keys)
    : folder_(folder),
      array_(std::move(array)),
      keys_(keys),
      grid_(chunk_counts(shape, tiling.chunk), chunk_counts(tiling.shard.value(), tiling.chunk)) {}

Dims ShardFiles::shard_of(Dims index) const {
  for (int axis = 0; axis < index.size(); ++axis) index[axis] /= grid_.chunk()[axis];
  return index;
}

void ShardFiles::add(const Dims& index, std::span<const std::byte> encoded) {
  const Dims shard_index = shard_of(index);
  Dims within = index;
  for (int axis = 0; axis < index.size(); ++axis) within[axis] %= grid_.chunk()[axis];
  const std::int64_t number = grid_.number(shard_index);
  Shard& shard = under_way_[number];
  if (!encoded.empty()) {
    shard.places.push_back(
        {dot(within, c_strides(grid_.chunk())), {shard.bytes, std::ssize(encoded)}});
    append(shard_index, shard, encoded);
  }
  if (++shard.chunks_seen < product(grid_.box(shard_index).count)) return;
  if (shard.bytes > 0) append_index(shard_index, shard);
  under_way_.erase(number);
}

void ShardFiles::append(const Dims& shard_index, Shard& shard, std::span<const std::byte> bytes) {
  if (!file_ || shard_index != open_index_) {
    close();
    const std::string key = keys_.key(array_, shard_index);
    file_ = shard.bytes == 0 ? folder_.create(key) : folder_.reopen(key);
    open_index_ = shard_index;
  }
  file_->write_at(shard.bytes, bytes);
  shard.bytes += std::ssize(bytes);
}

/// An offset and a length for each chunk, all ones where it is absent, and then their CRC.
void ShardFiles::append_index(const Dims& shard_index, Shard& shard) {
  const std::size_t bytes = product(grid_.chunk()) * sizeof(Sharding::Range);
  std::vector<std::byte> index(bytes + sizeof(std::uint32_t), std::byte{0xff});
  for (const Place& place : shard.places) store_unaligned(place.range, index.data(), place.number);
  store_unaligned(crc32c(std::span(index).first(bytes)), index.data() + bytes);
  append(shard_index, shard, index);
  close();
  folder_.release(keys_.key(array_, shard_index));
}

void ShardFiles::close() {
  if (file_) OutputFolder::close(*std::exchange(file_, std::nullopt));
}

}  // namespace nxa::zarr
