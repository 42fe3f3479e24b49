#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/cargo.hpp"
#include "formats/codecs/chunk_bytes.hpp"
#include "formats/format/format.hpp"
#include "formats/hdf5/library.hpp"

namespace nxa::hdf5 {

struct FilterCodec;

/// Lets the library use the decoders that are not its own, for what only it can read: virtual
/// datasets, and datatypes that it must convert.
void register_filters();

/// Adds the filters for `compression` to a chunked dataset's creation properties.
void set_filters(hid_t properties, const Compression& compression, int element_bytes);

/// A dataset's filters. Once made, it needs no lock.
class Filters {
 public:
  Filters() = default;

  /// Those of a dataset's creation properties.
  explicit Filters(hid_t properties);

  [[nodiscard]] bool empty() const { return filters_.empty(); }

  /// The name of the one that compresses, or "".
  [[nodiscard]] std::string compression() const;

  /// Whether decode() knows them all.
  [[nodiscard]] bool decodable() const;

  /// Whether decode() can at least find a chunk that is too short.
  [[nodiscard]] bool measurable() const;

  /// The most that they can shrink a chunk by together; it may be infinite.
  [[nodiscard]] double highest_ratio() const;

  /// Throws Obstacle, with the filter's name, unless the library knows them all. Needs the lock.
  void require_in_library() const;

  /// Undoes the filters but those whose bits are set in `skipped`, for a chunk of `chunk_bytes`.
  /// Throws Damage, with the cause alone, if the chunk is damaged. If they are only measurable, it
  /// leaves anything in `chunk`.
  void decode(ChunkBytes& chunk, std::uint32_t skipped, std::int64_t chunk_bytes) const;

  /// Applies the filters, which are among those that nxa writes.
  void encode(ChunkBytes& chunk) const;

  void carry(Cargo& cargo) { cargo(filters_); }

 private:
  struct Filter {
    H5Z_filter_t id = 0;
    std::string name;
    std::vector<unsigned> values;
    const FilterCodec* codec = nullptr;

    void carry(Cargo& cargo);
  };

  std::vector<Filter> filters_;
};

}  // namespace nxa::hdf5
