// A scatter in two passes, for an axis and indices that are both far longer than a block: the
// first sorts each block of updates by the place that it goes to, and stores it as a run; then any
// part of the result finds its updates in one stretch of each run.
#pragma once

#include <cstdint>
#include <memory>

#include "engine/nodes/scatter.hpp"
#include "engine/run/job.hpp"
#include "engine/store.hpp"

namespace nxa {

class SortedScatter {
 public:
  /// For `region` of the node. The stores have rank 1, and room for each index that it needs: its
  /// place as int64, and its update.
  SortedScatter(const ScatterNode& node, const Box& region, KeptStore places, KeptStore updates);

  /// For the first pass, whose roots are those indices and their updates.
  [[nodiscard]] std::unique_ptr<Job> job() const;

  /// The region of the scatter's result on `operand`, once that pass has made `runs` runs.
  [[nodiscard]] NodePtr result(const NodePtr& operand, std::int64_t runs) const;

  struct State;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace nxa
