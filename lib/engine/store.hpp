// Where a pass leaves an array for later ones. A store takes its memory or its file when first
// written, and gives them back when the last pass that uses it is destroyed.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "engine/node.hpp"
#include "engine/sink.hpp"

namespace nxa {

struct KeptStore {
  std::shared_ptr<Sink> sink;
  std::shared_ptr<FlatSource> source;
  NodePtr node;  ///< Reads back what the sink was given.
  std::int64_t bytes = 0;
};

[[nodiscard]] KeptStore memory_store(Dtype dtype, const Dims& shape);

/// A temporary file in C order.
[[nodiscard]] KeptStore spill_store(Dtype dtype, const Dims& shape);

/// A temporary file of whole tiles, so that it can be written in one order and read in another.
/// The rank is at most half of max_rank.
[[nodiscard]] KeptStore tiled_spill_store(Dtype dtype, const Dims& shape, const Dims& tile);

/// The parts of such a store, whose array has the shape [cells..., tile...].
[[nodiscard]] Dims tiled_shape(const Dims& shape, const Dims& tile);
[[nodiscard]] NodePtr untiled(const std::shared_ptr<FlatSource>& tiles, const Dims& shape);

/// The box of that array which holds `box`, whose start is a tile's.
[[nodiscard]] Box tiles_of(const Box& box, const Dims& tile);

using WriteRun = std::function<void(std::int64_t position, std::int64_t count, const std::byte*)>;

/// Cuts `values` into tiles, of which `places` is the layout. Those that follow each other there
/// are gathered, and written together. What pads a tile at the edge may be anything.
void write_tiles(const ConstBlock& values, const Dims& tile, const Layout& places,
                 const WriteRun& write_run);

/// A sink for an array of `shape`, which passes `part` of it on to `sink` and drops the rest.
[[nodiscard]] std::shared_ptr<Sink> cropping_sink(std::shared_ptr<Sink> sink, const Box& part,
                                                  const Dims& shape);

}  // namespace nxa
