// Sources and sinks of int64 that hold their elements in a vector and check the engine's promises.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstring>
#include <list>
#include <mutex>
#include <vector>

#include "base/fail.hpp"
#include "engine/grid.hpp"
#include "engine/sink.hpp"
#include "engine/source.hpp"

namespace nxa::test {

using Values = std::vector<std::int64_t>;

/// Catch2's assertions are not for other threads.
inline void expect(bool condition, std::string_view what) {
  if (!condition) fail("broken promise: {}", what);
}

class FakeFile final : public FlatSource {
 public:
  FakeFile(Values values, const Layout& layout, bool sequential)
      : FlatSource({"file", Dtype::int64, layout, {}, false, sequential}),
        values_(std::move(values)) {}

  void read_run(std::int64_t position, std::int64_t count, std::byte* to) override {
    expect(position >= 0 && position + count <= std::ssize(values_), "a run lies in the file");
    if (traits().sequential) {
      expect(position >= std::exchange(next_, position + count), "a pipe is read forwards");
    }
    std::memcpy(to, values_.data() + position, count * 8);
    elements_read += count;
  }

  void finish() override { finished = true; }

  std::atomic<std::int64_t> elements_read = 0;
  bool finished = false;

 private:
  Values values_;
  std::int64_t next_ = 0;
};

/// Counts the chunks that a real source, with the cache that it is granted, would decode.
class FakeChunks final : public Source {
 public:
  FakeChunks(Values values, const Dims& shape, const Dims& chunks)
      : Source({"chunks", Dtype::int64, Layout(shape), chunks, true}), values_(std::move(values)) {}

  void read(const Box& box, const Block& to) override {
    const std::scoped_lock lock(mutex_);
    expect(to.shape == box.count, "the block has the box's shape");
    std::vector<Dims> touched;
    for_each_index(box.count, [&](const Dims& index) {
      Dims at = box.part(index, box.count).start;
      std::memcpy(to.at(index), &values_[traits().layout.position(at)], 8);
      for (int axis = 0; axis < at.size(); ++axis) at[axis] /= traits().chunks[axis];
      if (std::find(touched.rbegin(), touched.rend(), at) == touched.rend()) touched.push_back(at);
    });
    for (const Dims& chunk : touched) {
      if (cached_.remove(chunk) == 0) ++decoded;
      cached_.push_front(chunk);
      while (std::ssize(cached_) * product(traits().chunks) * 8 > cache_bytes_) cached_.pop_back();
    }
  }

  void set_cache_bytes(std::int64_t bytes) override { cache_bytes_ = bytes; }

  std::int64_t decoded = 0;

 private:
  Values values_;
  std::mutex mutex_;
  std::list<Dims> cached_;
  std::int64_t cache_bytes_ = 0;
};

class FakeSink final : public Sink {
 public:
  FakeSink(const Dims& shape, const SinkTraits& traits)
      : Sink(traits), bytes(product(shape)), layout_(shape), written_(product(shape)) {}

  void write(const Box& box, const Block& block, const WaitForTurn& wait_for_turn) override {
    if (traits().sequential) wait_for_turn();
    const std::scoped_lock lock(mutex_);
    expect(is_dense(block) && block.shape == box.count, "values are dense");
    check_order(box);
    for_each_index(box.count, [&](const Dims& index) {
      const std::int64_t position = layout_.position(box.part(index, box.count).start);
      expect(written_[position]++ == 0, "an element is written once");
      std::memcpy(&bytes[position], block.at(index), width_of(block.dtype));
    });
  }

  [[nodiscard]] bool complete() const { return std::ranges::count(written_, 0) == 0; }

  Values bytes;  ///< Each element's, in the low ones of a number.

 private:
  void check_order(const Box& box) {
    const Dims chunk = traits().chunks.empty() ? Dims::filled(box.rank(), 1) : traits().chunks;
    const Layout cells(Grid(layout_.shape(), chunk).cells());
    Box in_cells = box;
    for (int axis = 0; axis < box.rank(); ++axis) {
      const std::int64_t end = box.last(axis) + 1;
      expect(box.start[axis] % chunk[axis] == 0, "a box starts at a chunk");
      expect(end % chunk[axis] == 0 || end == layout_.shape()[axis], "a box ends with a chunk");
      in_cells.set(axis, box.start[axis] / chunk[axis], ceil_div(box.count[axis], chunk[axis]));
    }
    if (!traits().sequential) return;
    const Layout part = layout_of_box(cells, in_cells);
    expect(part.contiguous() && part.offset() == next_, "boxes follow each other");
    next_ += part.size();
  }

  Layout layout_;
  std::mutex mutex_;
  std::vector<int> written_;
  std::int64_t next_ = 0;
};

}  // namespace nxa::test
