#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "engine/subgraph.hpp"

namespace nxa {

/// The sources that an evaluation's targets read, each open from its first use to its last.
class Inputs {
 public:
  struct Input {
    NodePtr leaf;                    ///< One that names it.
    std::vector<std::size_t> users;  ///< The targets, in order.
    std::shared_ptr<Source> source;  ///< While it is open.
  };

  /// Notes the leaves of the next target.
  void add(const Subgraph& graph);

  [[nodiscard]] std::span<Input* const> of(std::size_t target) const {
    return std::span(used_).subspan(starts_[target], starts_[target + 1] - starts_[target]);
  }

  /// Opens those of the target's sources that are not open yet.
  void open(std::size_t target);

  /// What a plan reads in place of a target's node: for a deferred array that is open, its load.
  [[nodiscard]] NodePtr bound(NodePtr node) const;

  /// Finishes and releases the sources that no later target reads.
  void finish(std::size_t target);

 private:
  std::unordered_map<const void*, Input> inputs_;
  std::vector<Input*> used_;            // By one target after another.
  std::vector<std::size_t> starts_{0};  // Of each target in `used_`, and the end.
};

}  // namespace nxa
