// What a node needs of the planner to make itself in passes of its own. See Node::lower.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/run/job.hpp"
#include "engine/store.hpp"

namespace nxa {

struct BlockLimits {
  double memory = 0;          ///< For a block with the chunks that it holds, and again for a tile.
  std::int64_t elements = 0;  ///< Of a block.
};

/// A pass whose blocks are yet to be chosen.
struct PassRequest {
  std::string purpose;
  std::vector<NodePtr> roots;
  Box domain;
  std::unique_ptr<Job> job;
};

class Lowering {
 public:
  virtual ~Lowering() = default;

  [[nodiscard]] virtual const BlockLimits& limits() const = 0;

  /// The memory that is left for stores, and for what all tasks of a job share.
  [[nodiscard]] virtual double room() const = 0;

  /// In memory while the budget lasts, and else in a file.
  [[nodiscard]] virtual KeptStore make_store(Dtype dtype, const Dims& shape) = 0;

  /// Returns the number of its tasks.
  virtual std::int64_t add_pass(PassRequest request) = 0;

  /// The node, reading whatever the passes so far have stored below it.
  [[nodiscard]] virtual NodePtr on_stores(const NodePtr& node) const = 0;

  /// Notes that the host does `what` in place of the node's device.
  virtual void note_declined(const Node& node, std::string_view what) = 0;
};

}  // namespace nxa
