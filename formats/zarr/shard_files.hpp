#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "formats/elements/chunk_grid.hpp"
#include "formats/storage/output_folder.hpp"
#include "formats/zarr/encoding.hpp"

namespace nxa::zarr {

/// Appends each of an array's chunks to its shard as it comes, in any order, and ends a shard with
/// its index after the last. So it holds one file open, and 24 bytes for each chunk of the shards
/// that are under way. One call runs at a time.
class ShardFiles {
 public:
  /// `folder` must outlive this.
  ShardFiles(const OutputFolder& folder, std::string array, const Dims& shape, const Tiling& tiling,
             ChunkKeys keys);

  /// Of the shard that has the chunk. Safe at any time.
  [[nodiscard]] std::int64_t number_of(const Dims& index) const {
    return grid_.number(shard_of(index));
  }

  /// Each chunk comes once. One of no bytes is left out, and so is a shard of only such chunks.
  void add(const Dims& index, std::span<const std::byte> encoded);

 private:
  struct Place {
    std::int64_t number = 0;  ///< In the index.
    Sharding::Range range;
  };

  struct Shard {
    std::int64_t chunks_seen = 0;
    std::int64_t bytes = 0;
    std::vector<Place> places;
  };

  [[nodiscard]] Dims shard_of(Dims index) const;
  void append(const Dims& shard_index, Shard& shard, std::span<const std::byte> bytes);
  void append_index(const Dims& shard_index, Shard& shard);
  void close();

  const OutputFolder& folder_;
  std::string array_;
  ChunkKeys keys_;
  ChunkGrid grid_;  // Of shards, on an array whose elements are the chunks.
  std::unordered_map<std::int64_t, Shard> under_way_;
  std::optional<File> file_;
  Dims open_index_;
};

}  // namespace nxa::zarr
