#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "engine/run/pass.hpp"
#include "nxa/options.hpp"

namespace nxa {

struct Plan {
  std::deque<Pass> passes;  ///< Each needs only earlier ones.
  std::int64_t peak_memory = 0;
  std::int64_t spill_bytes = 0;
  std::vector<std::string> warnings;
  std::vector<std::string> declined;  ///< What the host does in place of a device, and why.
};

/// Decides everything about writing `result` to `sink`, and reads nothing. The options have their
/// defaults filled in; `threads` only caps the tasks in flight. Other plans have kept `reserved`
/// bytes of the budget.
[[nodiscard]] Plan make_plan(const NodePtr& result, const std::shared_ptr<Sink>& sink,
                             const Options& options, std::int64_t reserved = 0);

struct NodePart {
  NodePtr node;
  Box region;
};

/// A plan that leaves parts of nodes in stores, for later plans.
struct Keeping {
  Plan plan;
  std::vector<NodePtr> stand_ins;  ///< For each part, one with its node's shape that reads it back.
  std::int64_t memory = 0;         ///< What the stores take of the budget.
};

/// As make_plan. Equal nodes among the parts and below them are one already.
[[nodiscard]] Keeping plan_keeping(const std::vector<NodePart>& parts, const Options& options,
                                   std::int64_t reserved);

}  // namespace nxa
