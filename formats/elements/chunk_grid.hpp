#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "engine/box.hpp"
#include "engine/grid.hpp"
#include "nxa/dims.hpp"

namespace nxa {

/// The part of a box that lies in one chunk.
struct ChunkPiece {
  Dims chunk;   ///< The chunk's index in the grid.
  Box within;   ///< The elements, counted from the chunk's origin.
  Dims in_box;  ///< How many of the box's indices come before them.
};

/// An array cut into equal chunks from index 0. Those at its edge reach past it.
class ChunkGrid {
 public:
  /// Each extent of `chunk` is at least 1, and may exceed the array's.
  ChunkGrid(Dims shape, Dims chunk);

  [[nodiscard]] const Dims& shape() const { return shape_; }
  [[nodiscard]] const Dims& chunk() const { return chunk_; }

  /// The chunk's shape, cut to the array's where it exceeds that, but never to 0.
  [[nodiscard]] const Dims& useful_chunk() const { return useful_chunk_; }

  /// The place of the chunk `index` in C order.
  [[nodiscard]] std::int64_t number(const Dims& index) const;

  /// The array's elements in the chunk `index`.
  [[nodiscard]] Box box(const Dims& index) const;

  /// Visits, in C order, the chunks that hold elements of `box`, and no others.
  void for_each_piece(const Box& box, const std::function<void(const ChunkPiece&)>& visit) const;

 private:
  Dims shape_;
  Dims chunk_;
  Dims useful_chunk_;
  Dims grid_strides_;
};

/// How many chunks lie along each axis.
[[nodiscard]] Dims chunk_counts(const Dims& shape, const Dims& chunk);

/// A chunk shape of at most 1 MiB that serves slices along any axis and wastes little at the edges.
/// Where it can, it divides `input_chunks` that are larger, so that each of those is decoded once.
[[nodiscard]] Dims automatic_chunks(const Dims& shape, std::int64_t element_bytes,
                                    const std::optional<Dims>& input_chunks = {});

}  // namespace nxa
