// An Array as a Source and as a Sink. Whoever executes them holds the array's claim.
#pragma once

#include <span>
#include <vector>

#include "engine/node.hpp"
#include "engine/sink.hpp"
#include "engine/source.hpp"
#include "nxa/array.hpp"

namespace nxa {

class ArraySource final : public FlatSource {
 public:
  explicit ArraySource(const Array& array);

  [[nodiscard]] const Array& array() const { return array_; }

  void read_run(std::int64_t position, std::int64_t count, std::byte* to) override;
  [[nodiscard]] const std::byte* memory() const override;

 private:
  Array array_;
};

class ArraySink final : public Sink {
 public:
  /// `buffer` is the start of the array's buffer.
  ArraySink(const Array& array, std::byte* buffer);

  void write(const Box& box, const Block& values, const WaitForTurn& wait_for_turn) override;
  [[nodiscard]] std::optional<Block> place_of(const Box& box) override;

 private:
  Dtype dtype_;
  Layout layout_;
  std::byte* buffer_;
};

/// The arrays that the loads among `nodes` read.
[[nodiscard]] std::vector<Array> arrays_read_by(std::span<const NodePtr> nodes);

/// The elements that `layout` names in the sequence that starts at `origin`.
template <class Byte>
[[nodiscard]] BasicBlock<Byte> block_at(Byte* origin, Dtype dtype, const Layout& layout) {
  return {origin + layout.offset() * width_of(dtype), dtype, layout.shape(), layout.strides()};
}

}  // namespace nxa
