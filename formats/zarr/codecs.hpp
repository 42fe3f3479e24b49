// From a chunk's stored bytes to its elements. These errors do not name the file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "attributes/json_value.hpp"
#include "formats/codecs/chunk_bytes.hpp"
#include "formats/zarr/elements.hpp"
#include "formats/zarr/filters.hpp"
#include "kernels/block.hpp"

namespace nxa::zarr {

/// A chunk is decoded whole, in memory.
inline constexpr std::int64_t max_chunk_bytes = std::int64_t{8} << 30;
inline constexpr std::int64_t max_counted_bytes = INT32_MAX;
inline constexpr std::int64_t max_chunks_in_shard = 1 << 24;

/// Takes one of a shard's innermost chunks, and where in the shard it starts.
using VisitPart = std::function<void(const Dims& start, const ConstBlock& elements)>;

class Sharding;

/// What lies between the chunks of one shape and their bytes.
class Codecs {
 public:
  /// Both throw Unreadable for a codec that nxa lacks, or past the limits above.
  [[nodiscard]] static Codecs of_v2(const JsonValue& array, const ElementType& type,
                                    const Dims& chunk);
  [[nodiscard]] static Codecs of_v3(const JsonValue& list, const ElementType& type,
                                    const Dims& chunk);

  [[nodiscard]] const Dims& chunk() const { return chunk_; }

  [[nodiscard]] bool is_sharded() const { return sharding_ != nullptr; }

  /// The chunk itself, unless it is a shard.
  [[nodiscard]] Dims innermost_chunk() const;

  /// The name of the codec that compresses, or "".
  [[nodiscard]] std::string compression() const;

  /// If the chunks are shards whose inner chunks can be read one at a time; else null.
  [[nodiscard]] const Sharding* plain_sharding() const;

  /// More than any writer stores for a chunk.
  [[nodiscard]] std::int64_t most_stored_bytes() const;

  /// Turns the stored bytes of a chunk that is no shard into a dense Block. Throws Damage.
  void decode(ChunkBytes& chunk) const;

  /// Visits the innermost chunks that the stored bytes hold. Throws Damage.
  void decode_parts(ChunkBytes& chunk, const VisitPart& visit) const;

 private:
  friend class Sharding;

  struct ByteCodec {
    std::string name;
    std::function<void(ChunkBytes&, std::int64_t most_bytes)> decode;
    bool compresses = true;
    int added_bytes = 0;
    bool is_filter = false;
    std::optional<std::int64_t> filtered_bytes = {};  ///< As below, of the filters before it.
  };

  Codecs(const ElementType& type, const Dims& chunk)
      : dtype_(type.dtype), text_(type.text), chunk_(chunk), order_(all_axes(chunk.size())) {}

  [[nodiscard]] Dims stored_shape() const { return pick(chunk_, order_); }
  [[nodiscard]] bool has_counted_strings() const { return text_ && text_->width == 0; }

  /// For counted strings, the limit.
  [[nodiscard]] std::int64_t serialized_bytes() const;
  void add_transpose(const Dims& order);
  [[nodiscard]] bool set_serializer(const std::string& name, const JsonValue& settings);
  void add_byte_codec(const std::string& name, const JsonValue& settings);
  void add_filter(const std::string& name, const NumberFilter& filter);
  [[nodiscard]] std::int64_t with_slack(std::int64_t bytes) const;
  void check_size() const;
  void decode_bytes(ChunkBytes& chunk) const;
  void deserialize(ChunkBytes& chunk) const;
  void number_strings(ChunkBytes& chunk) const;

  Dtype dtype_;
  std::optional<Text> text_;
  Dims chunk_;
  Dims order_;  // Stored axis `i` is the chunk's axis `order_[i]`.
  bool big_endian_ = false;
  bool packed_ = false;
  int bytes_before_ = 0;  // Packed bits may have a count of their padding on either side.
  int bytes_after_ = 0;
  std::optional<std::int64_t> filtered_bytes_;  // What number filters make of the serialized ones.
  std::shared_ptr<const Sharding> sharding_;
  std::vector<ByteCodec> byte_codecs_;  // In the order of encoding.
};

/// How a shard holds its inner chunks, and an index of them.
class Sharding {
 public:
  struct Range {
    std::int64_t offset = 0;
    std::int64_t bytes = 0;
  };

  Sharding(const JsonValue& settings, const ElementType& type, const Dims& shard);

  [[nodiscard]] const Codecs& inner() const { return inner_; }

  /// The inner chunks along each axis.
  [[nodiscard]] const Dims& counts() const { return counts_; }

  /// Of the decoded index.
  [[nodiscard]] std::int64_t index_bytes() const { return index_.serialized_bytes(); }

  [[nodiscard]] Range index_range(std::int64_t shard_bytes) const;
  void decode_index(ChunkBytes& index) const;

  /// Where the decoded `index` puts an inner chunk; nothing if that is absent.
  [[nodiscard]] std::optional<Range> find(const std::byte* index, const Dims& chunk,
                                          std::int64_t shard_bytes) const;

  /// As that of Codecs.
  void decode_parts(std::span<const std::byte> shard, const VisitPart& visit) const;

 private:
  Codecs inner_;
  Dims counts_;
  Codecs index_;
  bool index_first_ = false;
};

/// Throws Damage for an extent of 0.
[[nodiscard]] Dims chunk_shape(const JsonValue& extents);

}  // namespace nxa::zarr
