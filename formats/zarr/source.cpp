#include "formats/zarr/source.hpp"

#include <fcntl.h>

#include <algorithm>
#include <utility>

#include "formats/common/chunked_source.hpp"
#include "formats/common/descriptor.hpp"
#include "formats/common/locator.hpp"
#include "formats/damage.hpp"

namespace nxa::zarr {
namespace {

/// For the indexes of the shards that were read last.
constexpr std::int64_t index_cache_bytes = 4 << 20;

class ArraySource final : public ChunkedSource {
 public:
  ArraySource(std::shared_ptr<const Store> store, ArrayNode array)
      : ChunkedSource(label_of(store->name(), array.info.name), array.info.dtype,
                      {array.info.layout.shape(), *array.info.chunks},
                      !array.info.compression.empty()),
        store_(std::move(store)),
        array_(std::move(array)),
        folder_(File::open(store_->path(array_.info.name), O_PATH | O_DIRECTORY)),
        sharding_(array_.codecs.plain_sharding()),
        files_(grid().shape(), array_.codecs.chunk()) {
    if (sharding_ == nullptr) return;
    indexes_.set_capacity(ceil_div(index_cache_bytes, sharding_->index_bytes() + 1024));
  }

  /// The chunks of an array that is gone would pass for absent ones, or be another array's.
  void finish() override {
    const struct stat opened = status_of(folder_);
    struct stat named{};
    const std::filesystem::path path = store_->path(array_.info.name);
    if (stat(path.c_str(), &named) != 0 || named.st_ino != opened.st_ino || !has_metadata(path)) {
      fail("{}: it was replaced or removed while it was read", traits().name);
    }
  }

 private:
  void decode_chunk(const Dims& index, ChunkBytes& chunk) override {
    const bool stored = with_stored(index, [&](const File& file, Sharding::Range range) {
      const Codecs& codecs = sharding_ != nullptr ? sharding_->inner() : array_.codecs;
      if (range.bytes > codecs.most_stored_bytes()) fail_damaged("it is far larger than a chunk");
      file.read_at(range.offset, chunk.next(range.bytes));
      codecs.decode(chunk, array_.fill);
    });
    if (!stored) fill(index, chunk);
  }

  std::optional<ConstBlock> stand_in(const Dims& index, ChunkBytes& /*room*/) override {
    if (with_stored(index, [](const File& /*file*/, Sharding::Range /*range*/) {})) {
      return std::nullopt;
    }
    return ConstBlock{array_.fill.data(), traits().dtype, grid().chunk(),
                      Dims::filled(index.size(), 0)};
  }

  /// Calls `use` with the place of the chunk's bytes. Returns false if it is absent.
  template <class Use>
  bool with_stored(const Dims& index, Use use) {
    Dims file_index = index;
    Dims inner_index = index;
    for (int axis = 0; sharding_ != nullptr && axis < index.size(); ++axis) {
      file_index[axis] /= sharding_->counts()[axis];
      inner_index[axis] %= sharding_->counts()[axis];
    }
    const std::optional<File> file = store_->open(array_.keys.key(array_.info.name, file_index));
    if (!file) return false;
    try {
      const std::optional<Sharding::Range> range = sharding_ != nullptr
                                                       ? find_inner(*file, file_index, inner_index)
                                                       : Sharding::Range{0, file->size()};
      if (range) use(*file, *range);
      return range.has_value();
    } catch (const Damage&) {
      rethrow_in(fmt::format("{}: the chunk is damaged", file->name()));
    }
  }

  std::optional<Sharding::Range> find_inner(const File& shard, const Dims& shard_index,
                                            const Dims& inner_index) {
    const std::int64_t shard_bytes = shard.size();
    const auto read_index = [&](Scratch& memory) {
      ChunkBytes index;
      const Sharding::Range place = sharding_->index_range(shard_bytes);
      shard.read_at(place.offset, index.next(place.bytes));
      sharding_->decode_index(index);
      std::swap(memory, index.memory());
    };
    std::optional<Sharding::Range> range;
    indexes_.with_chunk(files_.number(shard_index), read_index, [&](const std::byte* index) {
      range = sharding_->find(index, inner_index, shard_bytes);
    });
    return range;
  }

  /// Touches only what lies inside the array, which may be little of a huge chunk.
  void fill(const Dims& index, ChunkBytes& chunk) const {
    const Dtype dtype = traits().dtype;
    std::byte* data = chunk.next(product(grid().chunk()) * width_of(dtype)).data();
    fill_block(array_.fill, {data, dtype, grid().box(index).count, c_strides(grid().chunk())});
  }

  std::shared_ptr<const Store> store_;
  ArrayNode array_;
  File folder_;  // While it is open, no other folder gets its number.
  const Sharding* sharding_;
  ChunkGrid files_;
  ChunkCache indexes_;
};

}  // namespace

std::shared_ptr<Source> open_source(std::shared_ptr<const Store> store, ArrayNode array) {
  return std::make_shared<ArraySource>(std::move(store), std::move(array));
}

}  // namespace nxa::zarr
