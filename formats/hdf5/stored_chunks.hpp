#pragma once

#include <cstdint>
#include <string>

#include "formats/codecs/chunk_bytes.hpp"
#include "formats/hdf5/dataset.hpp"

namespace nxa::hdf5 {

/// The chunks of a dataset whose filters are all decodable. Once made, it locks for itself, and
/// only while stored bytes move. Damage names the cause alone.
class StoredChunks {
 public:
  /// `element_bytes` is the size in the file. `name` is for messages.
  StoredChunks(const Dataset& dataset, std::int64_t element_bytes, std::string name);

  /// Leaves the stored elements of the chunk at `start` in `chunk`. Returns false if its bytes
  /// cannot be found. Whether it was never written or the index is damaged only H5Dread tells, by
  /// giving the fill value or failing.
  bool decode(const Dims& start, ChunkBytes& chunk) const;

  /// Decodes each chunk that holds one of the `count` elements from `start` on.
  void find_damage(const Dims& start, const Dims& count, ChunkBytes& room) const;

 private:
  [[nodiscard]] bool is_at_edge(const Dims& start) const;

  Object object_;
  std::string name_;
  Filters filters_;
  Dims shape_;
  Dims chunk_;
  std::int64_t chunk_bytes_;
  bool plain_edges_ = false;  // Whether chunks at the edge skip the filters.
};

}  // namespace nxa::hdf5
