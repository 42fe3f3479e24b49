#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "formats/elements/chunk_cache.hpp"
#include "formats/elements/chunk_grid.hpp"
#include "formats/zarr/chunk_watch.hpp"
#include "formats/zarr/metadata.hpp"

namespace nxa::zarr {

/// Finds the bytes of an array's chunks: each is a file, or a part of a shard that an index names.
class StoredChunks {
 public:
  StoredChunks(std::shared_ptr<const Store> store, ArrayNode array);

  /// For messages.
  [[nodiscard]] std::string label() const;
  [[nodiscard]] const ArrayNode& array() const { return array_; }
  [[nodiscard]] ReadPrice price() const { return store_->price(); }

  /// Those of one chunk.
  [[nodiscard]] const Codecs& codecs() const;

  [[nodiscard]] bool has(const Dims& index);

  /// Reads the bytes of the chunk `index` into `chunk`, and calls `decode`, to whose Damage it adds
  /// the file's name. Returns false if the chunk is absent.
  bool read(const Dims& index, ChunkBytes& chunk, const std::function<void()>& decode);

  /// Throws Error if chunks may have come or gone since the store was opened.
  void finish() { watch_.finish(); }

 private:
  using Use = std::function<void(const Blob& file, Sharding::Range range)>;

  bool with_stored(const Dims& index, bool wants_bytes, const Use& use);
  std::optional<Sharding::Range> find_inner(const Blob& shard, const Dims& shard_index,
                                            const Dims& inner_index);

  std::shared_ptr<const Store> store_;
  ArrayNode array_;
  ChunkWatch watch_;
  const Sharding* sharding_;
  ChunkGrid files_;
  ChunkCache<Scratch> indexes_;
};

}  // namespace nxa::zarr
