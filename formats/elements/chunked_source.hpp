#pragma once

#include <cstdint>
#include <string>

#include "engine/source.hpp"
#include "formats/codecs/chunk_bytes.hpp"
#include "formats/elements/chunk_cache.hpp"
#include "formats/elements/chunk_grid.hpp"
#include "formats/elements/fill.hpp"

namespace nxa {

/// A larger chunk gets no memory unless it is stored.
inline constexpr std::int64_t large_chunk_bytes = 16 << 20;

[[nodiscard]] SourceTraits chunked_traits(std::string name, Dtype dtype, const ChunkGrid& grid,
                                          bool compressed, ReadPrice price);

/// Copies the elements of `chunk` that `within` names.
void copy_piece(const ConstBlock& chunk, const Box& within, const Block& to);

/// A Source for any format that stores an array in chunks. It decodes them on the threads that
/// read, and keeps those of which a read takes only a part.
class ChunkedSource : public Source {
 public:
  ChunkedSource(std::string name, Dtype dtype, ChunkGrid grid, bool compressed, ReadPrice price);

  void read(const Box& box, const Block& to) final;
  void set_cache_bytes(std::int64_t bytes) final;

 protected:
  [[nodiscard]] const ChunkGrid& grid() const { return grid_; }

  /// Leaves the chunk `index` in `chunk`, as a dense Block of the grid's full chunk shape; what
  /// lies past the array's edge may be anything. Called from many threads at once.
  virtual void decode_chunk(const Dims& index, ChunkBytes& chunk) = 0;

  /// The fill value if the chunk `index` is not stored; else null. Asked only of large chunks,
  /// which a tiny file can claim.
  virtual const Fill* stand_in(const Dims& /*index*/) { return nullptr; }

 private:
  [[nodiscard]] std::int64_t kept_bytes() const;
  [[nodiscard]] ConstBlock decode(const Dims& index, ChunkBytes& chunk);
  void decode_into(const Dims& index, Scratch& memory);

  ChunkGrid grid_;
  ChunkCache<Scratch> cache_;
};

}  // namespace nxa
