// Where the engine's elements come from. Formats implement these.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "engine/box.hpp"
#include "engine/cost.hpp"
#include "kernels/block.hpp"

namespace nxa {

class Runs;

struct SourceTraits {
  std::string name;  ///< For messages: "run.h5:grid/temp".
  Dtype dtype{};
  Layout layout;  ///< As stored; C order for chunks.

  /// The shape of the pieces that can only be decoded whole, on a grid from index 0; else empty.
  /// For a FlatSource it has one entry, which counts positions.
  Dims chunks;

  /// Whether a chunk costs much more to decode than to copy.
  bool compressed = false;

  /// For a FlatSource that cannot seek: each run starts at or after the end of the one before, and
  /// they are read one at a time.
  bool sequential = false;

  /// For a FlatSource whose elements lie in memory as they do in a Block.
  bool in_memory = false;

  /// For a FlatSource that lies with other ranks: all runs of a box should be gathered at once.
  bool is_spread = false;

  ReadPrice read_price;
};

/// The bytes of one decoded chunk of the source, or 0 if it has none.
[[nodiscard]] std::int64_t chunk_bytes(const SourceTraits& traits);

/// An array that is read a box at a time, from many threads at once. Failures throw Error.
class Source {
 public:
  explicit Source(SourceTraits traits) : traits_(std::move(traits)) {}
  virtual ~Source() = default;

  [[nodiscard]] const SourceTraits& traits() const { return traits_; }

  /// Fills `to`, which has the box's counts as its shape and any strides.
  virtual void read(const Box& box, const Block& to) = 0;

  /// How many bytes of decoded chunks it may keep between reads, and should: the planner counts on
  /// the most recently used ones. It is 0 at first and after each pass, when they are to be freed.
  virtual void set_cache_bytes(std::int64_t /*bytes*/) {}

  /// Ends an evaluation that went well. A pipe is read to its end, and checked.
  virtual void finish() {}

 private:
  SourceTraits traits_;
};

/// A Source whose elements lie at the positions of its layout in one sequence, as in an npy file.
/// Any view of it is read as directly as the array itself.
class FlatSource : public Source {
 public:
  using Source::Source;

  /// Writes the `count` elements from `position` on to `to`, as they lie in a Block.
  virtual void read_run(std::int64_t position, std::int64_t count, std::byte* to) = 0;

  /// Reads all of `runs` to `to`, end to end, on up to so many threads.
  virtual void gather(const Runs& runs, std::byte* to, int readers);

  /// Position 0 of a source that is in memory.
  [[nodiscard]] virtual const std::byte* memory() const { return nullptr; }

  void read(const Box& box, const Block& to) final;
};

/// Null if the source is not flat.
[[nodiscard]] inline std::shared_ptr<FlatSource> as_flat(const std::shared_ptr<Source>& source) {
  return std::dynamic_pointer_cast<FlatSource>(source);
}

}  // namespace nxa
