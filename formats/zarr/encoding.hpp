// How nxa stores an array: what its metadata and its chunks must agree on.
#pragma once

#include <optional>

#include "formats/format/outline.hpp"
#include "formats/zarr/metadata.hpp"

namespace nxa::zarr {

struct Tiling {
  Dims chunk;
  std::optional<Dims> shard;  ///< A multiple of the chunk.
};

struct ArrayEncoding {
  Version version = Version::v3;
  Tiling tiling;
  ChunkKeys keys;
  Compression::Codec codec = Compression::Codec::zstd;
  int level = 0;

  /// What the chunks that are left out hold; for text, the number of "".
  /// Without one, all are written.
  std::optional<Array> fill;

  /// Whether readers take the fill value for the `_FillValue`, so that it needs no attribute.
  bool fill_marks_missing = false;
};

/// Both throw Error, without a name, for chunks and shards that do not fit each other or the
/// version, or are too large to read back.
[[nodiscard]] Tiling tiling_of(const ArraySpec& spec, Version version);
[[nodiscard]] ArrayEncoding encoding_of(const ArraySpec& spec, Version version, bool is_ome_level);

}  // namespace nxa::zarr
