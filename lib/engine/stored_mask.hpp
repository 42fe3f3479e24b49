// A mask that has been evaluated, so that the shape of what it selects is known.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "engine/graph.hpp"
#include "nxa/options.hpp"

namespace nxa {

/// It takes a bit for each element: in memory if they are few, and else in a temporary file. Since
/// the mask is never computed again, what it selects always agrees with its count. Immutable.
class StoredMask {
 public:
  /// Evaluates booleans of rank 1.
  StoredMask(const NodePtr& mask, const Options& options);

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::int64_t count() const { return before_.back(); }

  /// The indices of true elements: of the `first`, and then of every `step`th.
  void find(std::int64_t first, std::int64_t step, std::span<std::int64_t> indices) const;

 private:
  std::int64_t size_;
  std::int64_t segment_words_;
  std::vector<std::int64_t> before_;  // The true elements before each segment, and in all.
  std::shared_ptr<FlatSource> words_;
};

}  // namespace nxa
