#pragma once

#include <cstddef>
#include <span>

#include "engine/sink.hpp"
#include "formats/codecs/chunk_bytes.hpp"
#include "formats/elements/chunk_grid.hpp"
#include "formats/elements/twin.hpp"

namespace nxa {

/// A Sink for any format that stores an array in chunks. It encodes them on the threads that write,
/// and stores them in the order of the boxes, so the bytes do not depend on the number of threads.
class ChunkedSink : public Sink, public Twin {
 public:
  ChunkedSink(ChunkGrid grid, bool compressed);

  void write(const Box& box, const Block& values, const WaitForTurn& wait_for_turn) final;
  void receive(std::span<std::byte> letter) override;

 protected:
  [[nodiscard]] const ChunkGrid& grid() const { return grid_; }

  /// Fills a chunk with what lies past the array's edge; by default, zeros.
  virtual void pad(std::span<std::byte> chunk) const;

  /// Comes before encode_chunk(), for a format that does not store all of a chunk at the edge.
  virtual void trim(const Dims& /*index*/, ChunkBytes& /*chunk*/) const {}

  /// Turns `chunk`, a dense Block of the grid's full chunk shape, padded past the array's edge,
  /// into the bytes to store. Called from many threads at once.
  virtual void encode_chunk(ChunkBytes& chunk) = 0;

  /// Whether each chunk has a place of its own, so that it need not wait for its turn.
  [[nodiscard]] virtual bool stores_apart() const { return false; }

  /// The rank of a team that stores it.
  [[nodiscard]] virtual int keeper_of(const Dims& /*index*/) const { return 0; }

  /// Called for one chunk at a time, unless it stores them apart.
  virtual void store_chunk(const Dims& index, std::span<const std::byte> encoded) = 0;

 private:
  using Store = std::function<void(const Dims& index, std::span<const std::byte> encoded)>;

  void encode_all(const Box& box, const Block& values, const WaitForTurn& wait_for_turn,
                  const Store& store);
  void gather(const ConstBlock& values, ChunkBytes& chunk) const;

  ChunkGrid grid_;
};

}  // namespace nxa
