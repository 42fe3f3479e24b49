// Arrays whose elements lie uncompressed in one range of a file's bytes.
#pragma once

#include <cstdint>
#include <memory>

#include "base/file.hpp"
#include "engine/sink.hpp"
#include "engine/source.hpp"
#include "formats/storage/byte_source.hpp"
#include "formats/storage/record_cache.hpp"

namespace nxa {

/// How the positions of a layout map to a file's bytes.
struct FlatStorage {
  std::int64_t offset = 0;  ///< Of position 0.
  bool big_endian = false;

  /// Whether sub-byte elements share bytes, lowest bits first. If not, each takes the low bits of a
  /// byte, whose other bits are ignored.
  bool packed = false;

  /// For a member of records: position `p` is index `p` in C order of `extents`, whose axes are
  /// `byte_strides` apart, so that offsets increase. Four 20-byte records with a float32[3] member
  /// have the extents [4, 3] and the strides [20, 4]. Both are empty for elements without gaps.
  Dims extents;
  Dims byte_strides;

  /// If set, what the readers of all members of those records share, and where the first starts.
  std::shared_ptr<RecordCache> table;
  std::int64_t table_offset = 0;

  /// The least size of the file, if that is past the last element.
  std::int64_t end = 0;

  /// Whether finishing the source leaves the rest of a stream for others to read.
  bool leaves_rest = false;
};

/// `traits` gives the name, dtype and layout. A file that is too short is an error at once, and a
/// stream when it ends.
[[nodiscard]] std::shared_ptr<FlatSource> flat_source(std::shared_ptr<ByteSource> file,
                                                      SourceTraits traits, FlatStorage storage);

/// Where a flat sink puts its elements, which are little-endian.
struct FlatTarget {
  std::int64_t offset = 0;  ///< Of position 0. A sequential file must be there already.
  bool sequential = false;
  bool packed = false;  ///< As in FlatStorage. Unless sequential, the file must be readable too.
};

/// Reserves the disk space, unless sequential. `file` must outlive the sink.
[[nodiscard]] std::unique_ptr<FlatSink> flat_sink(const File& file, Dtype dtype, const Dims& shape,
                                                  FlatTarget target);

/// See twin.hpp. It writes to the same file.
[[nodiscard]] std::unique_ptr<Sink> flat_twin(Cargo& terms);

}  // namespace nxa
