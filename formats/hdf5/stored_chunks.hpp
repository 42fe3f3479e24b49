#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "formats/codecs/chunk_bytes.hpp"
#include "formats/hdf5/filters.hpp"
#include "formats/hdf5/object.hpp"

namespace nxa::hdf5 {

/// Returns the bits of the filters that it has skipped; nothing if it cannot be found. Needs the
/// lock.
/// If `deferred` is given, it may be set to the offset from which the caller is to read the bytes.
[[nodiscard]] std::optional<std::uint32_t> read_stored_chunk(
    const Object& dataset, const Dims& start, ChunkBytes& chunk,
    std::optional<std::int64_t>* deferred = nullptr);

/// The chunks of a dataset whose filters are all measurable. Once made, it locks for itself, and
/// only while stored bytes move. Damage names the cause alone.
class StoredChunks {
 public:
  /// Null unless the dataset has such chunks, and their size is known. `name` is for messages.
  [[nodiscard]] static std::unique_ptr<StoredChunks> of(const Object& dataset, std::string name);

  /// Leaves the stored elements of the chunk at `start` in `chunk`, if its filters are
  /// decodable. Returns false if its bytes
  /// cannot be found. Whether it was never written or the index is damaged only H5Dread tells, by
  /// giving the fill value or failing.
  bool decode(const Dims& start, ChunkBytes& chunk) const;

  /// Decodes each chunk that holds one of the `count` elements from `start` on.
  void find_damage(const Dims& start, const Dims& count, ChunkBytes& room) const;

 private:
  StoredChunks(Object dataset, hid_t properties, std::int64_t element_bytes, std::string name);

  [[nodiscard]] bool is_at_edge(const Dims& start) const;

  Object object_;
  std::string name_;
  Filters filters_;
  Dims shape_;
  Dims chunk_;
  std::int64_t chunk_bytes_;
  bool plain_edges_ = false;  // Whether chunks at the edge skip the filters.
};

/// Throws Obstacle if a chunk of a virtual dataset's source, within the bounds of `selection`, is
/// damaged. Needs the lock.
void find_damage_in_source(const Object& source, hid_t selection);

}  // namespace nxa::hdf5
