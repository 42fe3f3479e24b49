#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "engine/sink.hpp"
#include "formats/elements/twin.hpp"
#include "kernels/number_text.hpp"

namespace nxa {

/// Writes an array's elements as text, in C order. Each box is formatted on the thread that brings
/// it, beside the others.
class TextSink final : public Sink, public Twin {
 public:
  /// `after[n]` follows an element that is the last along exactly its `n` last axes, so it has one
  /// more entry than `shape`. `file` must outlive the sink.
  TextSink(const File& file, Dims shape, NumberStyle style, std::vector<std::string> after);

  [[nodiscard]] static std::unique_ptr<Sink> twin(Cargo& terms);

  void write(const Box& box, const Block& values, const WaitForTurn& wait_for_turn) override;
  [[nodiscard]] std::optional<TwinTerms> terms() const override;
  void receive(std::span<std::byte> letter) override { file_->write(letter); }

 private:
  TextSink() : Sink({.sequential = true}) {}

  const File* file_ = nullptr;  // A twin has none.
  Dims shape_;
  NumberStyle style_{};
  std::vector<std::string> after_;
};

/// Steps `index` to the next in C order, and returns along how many of its last axes it was last.
[[nodiscard]] inline int step_and_count_ends(Dims& index, const Dims& shape) {
  int axis = index.size() - 1;
  for (; axis >= 0 && ++index[axis] == shape[axis]; --axis) index[axis] = 0;
  return index.size() - 1 - axis;
}

}  // namespace nxa
