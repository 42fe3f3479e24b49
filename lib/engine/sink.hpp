// Where the engine's results go. Formats implement these.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>

#include "engine/box.hpp"
#include "kernels/block.hpp"

namespace nxa {

class Cargo;
class Team;

struct SinkTraits {
  /// The shape of the pieces that can only be written whole, on a grid from index 0; else empty.
  /// Each box is then made of whole chunks, cut off at the array's edge.
  Dims chunks;

  /// Whether a chunk costs much more to encode than to copy.
  bool compressed = false;

  /// Whether the boxes must follow each other in C order, each one contiguous: of the elements, or
  /// of the chunk grid if there is one.
  bool sequential = false;

  /// Whether short runs cost no more than long ones.
  bool in_memory = false;

  /// Whether chunks are only gathered, and neither encoded nor held back for their turn.
  bool only_gathers = false;

  /// In a team: whether each box goes to the sink of just one rank. Else all ranks get all.
  bool shared = false;

  /// Whether a shared one keeps state that each box changes in its turn.
  bool carries = false;
};

/// Returns once every earlier box has been written. Throws if the evaluation has failed.
using WaitForTurn = std::function<void()>;

/// An array that is written a box at a time, from many threads at once. Each element comes once.
/// Failures throw Error. Whoever made the sink completes it after the evaluation.
class Sink {
 public:
  explicit Sink(SinkTraits traits) : traits_(std::move(traits)) {}
  virtual ~Sink() = default;

  [[nodiscard]] const SinkTraits& traits() const { return traits_; }

  /// Stores `values`, which are dense and which it may overwrite; the box's steps are 1. A sink
  /// whose bytes have an order does its encoding first, then waits for its turn, then writes.
  virtual void write(const Box& box, const Block& values, const WaitForTurn& wait_for_turn) = 0;

  /// Where the box lies in memory, if it can be computed in place instead of written.
  [[nodiscard]] virtual std::optional<Block> place_of(const Box& /*box*/) { return std::nullopt; }

  /// That state, for the rank that has the next turn.
  virtual void carry(Cargo& /*cargo*/) {}

  /// Collective, once a team has written all of it.
  virtual void unite(Team& /*team*/) {}

 private:
  SinkTraits traits_;
};

/// A Sink that lays the elements out in C order, as in an npy file.
class FlatSink : public Sink {
 public:
  /// A sequential one gets its runs in order, one at a time.
  FlatSink(const Dims& shape, bool sequential) : Sink({.sequential = sequential}), layout_(shape) {}

  /// Stores the `count` elements from `position` on. They lie as in a Block, and may be
  /// overwritten.
  virtual void write_run(std::int64_t position, std::int64_t count, std::byte* values) = 0;

  void write(const Box& box, const Block& values, const WaitForTurn& wait_for_turn) final;

 private:
  Layout layout_;
};

}  // namespace nxa
