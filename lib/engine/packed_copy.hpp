// Inside the engine a sub-byte element takes a byte, so a transpose of bits would move eight times
// what the file holds. Here neighbours in the source share a byte until they reach the sink.
#pragma once

#include <memory>
#include <optional>

#include "engine/node.hpp"
#include "engine/sink.hpp"

namespace nxa {

/// To write these bytes to this sink is to write the elements to the original one.
struct PackedCopy {
  NodePtr bytes;
  std::shared_ptr<Sink> sink;
};

/// Nothing unless `result` is a view of a flat file that turns its long rows into columns, and
/// `sink` takes any box.
[[nodiscard]] std::optional<PackedCopy> as_packed_copy(const NodePtr& result,
                                                       const std::shared_ptr<Sink>& sink);

}  // namespace nxa
