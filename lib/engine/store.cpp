#include "engine/store.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <optional>
#include <utility>

#include "array/memory.hpp"
#include "base/file.hpp"
#include "engine/array_ends.hpp"
#include "engine/grid.hpp"
#include "engine/overlap.hpp"
#include "engine/packed_runs.hpp"
#include "kernels/copy.hpp"

namespace nxa {
namespace {

class MemoryStore final : public FlatSource, public Sink {
 public:
  MemoryStore(Dtype dtype, const Layout& layout)
      : FlatSource({.name = "a kept result", .dtype = dtype, .layout = layout, .in_memory = true}),
        Sink({.in_memory = true}),
        dtype_(dtype),
        layout_(layout) {}

  const std::byte* memory() const override { return memory_.get(); }

  void read_run(std::int64_t position, std::int64_t count, std::byte* to) override {
    std::memcpy(to, memory() + position * width_of(dtype_), count * width_of(dtype_));
  }

  std::optional<Block> place_of(const Box& box) override {
    const std::scoped_lock lock(mutex_);
    if (!memory_) memory_ = allocate_memory(layout_.size() * width_of(dtype_));
    return block_at(memory_.get(), dtype_, layout_of_box(layout_, box));
  }

  void write(const Box& box, const Block& values, const WaitForTurn& /*wait_for_turn*/) override {
    copy_block(values, *place_of(box));
  }

 private:
  Dtype dtype_;
  Layout layout_;
  std::mutex mutex_;
  Memory memory_;
};

/// Sub-byte elements lie packed in it.
class SpillFile final : public FlatSource {
 public:
  SpillFile(Dtype dtype, const Layout& layout)
      : FlatSource({.name = "a spill file", .dtype = dtype, .layout = layout}) {}

  std::int64_t bytes() const { return packed_bytes(dtype(), traits().layout.size()); }

  void read_run(std::int64_t position, std::int64_t count, std::byte* to) override {
    if (is_sub_byte(dtype())) {
      return read_packed(std::bind_front(&File::read_at, &*file_), dtype(), position, count, to);
    }
    file_->read_at(position * width_of(dtype()), std::span(to, count * width_of(dtype())));
  }

  void write_run(std::int64_t position, std::int64_t count, const std::byte* values) {
    open();
    if (packer_) return packer_->write(position, count, values);
    file_->write_at(position * width_of(dtype()), std::span(values, count * width_of(dtype())));
  }

 private:
  Dtype dtype() const { return traits().dtype; }

  void open() {
    const std::scoped_lock lock(mutex_);
    if (file_) return;
    File file = File::temporary();
    file.reserve(bytes());
    file_ = std::move(file);
    if (is_sub_byte(dtype())) packer_.emplace(*file_, dtype(), traits().layout.size());
  }

  std::mutex mutex_;
  std::optional<File> file_;
  std::optional<PackedWriter> packer_;
};

class SpillSink final : public FlatSink {
 public:
  explicit SpillSink(std::shared_ptr<SpillFile> file)
      : FlatSink(file->traits().layout.shape(), false), file_(std::move(file)) {}

  void write_run(std::int64_t position, std::int64_t count, std::byte* values) override {
    file_->write_run(position, count, values);
  }

 private:
  std::shared_ptr<SpillFile> file_;
};

class TiledSpillSink final : public Sink {
 public:
  TiledSpillSink(std::shared_ptr<SpillFile> file, const Dims& tile)
      : Sink({.chunks = tile, .only_gathers = true}), file_(std::move(file)) {}

  void write(const Box& box, const Block& values, const WaitForTurn& /*wait_for_turn*/) override {
    const Box tiles = tiles_of(box, traits().chunks);
    write_tiles(values, traits().chunks, layout_of_box(file_->traits().layout, tiles),
                std::bind_front(&SpillFile::write_run, file_));
  }

 private:
  std::shared_ptr<SpillFile> file_;
};

class CroppingSink final : public Sink {
 public:
  CroppingSink(std::shared_ptr<Sink> sink, Box part)
      : Sink({}), sink_(std::move(sink)), part_(std::move(part)) {}

  void write(const Box& box, const Block& values, const WaitForTurn& wait_for_turn) override {
    const std::optional<Overlap> overlap = overlap_of(box, part_);
    if (!overlap) return;
    const Dims& shape = overlap->in_first.count;
    const Memory memory = allocate_memory(product(shape) * width_of(values.dtype));
    const Block dense = dense_block(memory.get(), values.dtype, shape);
    copy_block(part_of(values, overlap->in_first), dense);
    sink_->write(overlap->in_second, dense, wait_for_turn);
  }

  void unite(Team& team) override { sink_->unite(team); }

 private:
  std::shared_ptr<Sink> sink_;
  Box part_;
};

}  // namespace

std::shared_ptr<Sink> cropping_sink(std::shared_ptr<Sink> sink, const Box& part,
                                    const Dims& shape) {
  if (part.count == shape) return sink;
  return std::make_shared<CroppingSink>(std::move(sink), part);
}

KeptStore memory_store(Dtype dtype, const Dims& shape) {
  const auto store = std::make_shared<MemoryStore>(dtype, Layout(shape));
  return {store, store, graph::load(store), product(shape) * width_of(dtype)};
}

KeptStore spill_store(Dtype dtype, const Dims& shape) {
  const auto file = std::make_shared<SpillFile>(dtype, Layout(shape));
  return {std::make_shared<SpillSink>(file), file, graph::load(file), file->bytes()};
}

KeptStore tiled_spill_store(Dtype dtype, const Dims& shape, const Dims& tile) {
  const auto file = std::make_shared<SpillFile>(dtype, Layout(tiled_shape(shape, tile)));
  return {std::make_shared<TiledSpillSink>(file, tile), file, untiled(file, shape), file->bytes()};
}

Dims tiled_shape(const Dims& shape, const Dims& tile) {
  Dims stored = Grid(shape, tile).cells();
  for (const std::int64_t extent : tile) stored.push_back(extent);
  return stored;
}

Box tiles_of(const Box& box, const Dims& tile) {
  Box tiles = whole_box(tiled_shape(box.count, tile));
  for (int axis = 0; axis < box.rank(); ++axis) tiles.start[axis] = box.start[axis] / tile[axis];
  return tiles;
}

void write_tiles(const ConstBlock& values, const Dims& tile, const Layout& places,
                 const WriteRun& write_run) {
  constexpr std::int64_t batch_bytes = 256 << 10;
  const Grid tiles(values.shape, tile);
  const int width = width_of(values.dtype);
  const std::int64_t tile_size = product(tile);
  const std::int64_t room =
      std::min(tiles.size(), ceil_div(batch_bytes, tile_size * width)) * tile_size;
  const Memory batch = allocate_memory(room * width);
  std::int64_t first = 0;
  std::int64_t held = 0;
  for (std::int64_t i = 0; i < tiles.size(); ++i) {
    const std::int64_t position =
        places.offset() + dot(unravel(i, tiles.cells()), places.strides());
    if (held == room || (held > 0 && position != first + held)) {
      write_run(first, std::exchange(held, 0), batch.get());
    }
    if (held == 0) first = position;
    const Box part = tiles.box(i);
    copy_block(values.part(part.start, part.count),
               {batch.get() + held * width, values.dtype, part.count, c_strides(tile)});
    held += tile_size;
  }
  write_run(first, held, batch.get());
}

NodePtr untiled(const std::shared_ptr<FlatSource>& tiles, const Dims& shape) {
  const Dims& stored = tiles->traits().layout.shape();
  Dims paired;
  Dims padded;
  for (int axis = 0; axis < shape.size(); ++axis) {
    paired.push_back(axis);
    paired.push_back(shape.size() + axis);
    padded.push_back(stored[axis] * stored[shape.size() + axis]);
  }
  const NodePtr node = graph::move(graph::load(tiles), Permute{paired});
  return graph::slice(graph::move(node, Reshape{padded}), whole_box(shape));
}

}  // namespace nxa
