// Merging the sorted runs of rows that are too long to sort at once.
//
// Each task makes its own stretch of a merged row, whatever the others do. *Marks*, which are every
// so many records of each run, tell it which part of each run holds that stretch. It reads those
// parts, and sorts them.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "engine/lowering.hpp"
#include "kernels/sorter.hpp"

namespace nxa {

/// Adds the passes that store `domain` of `runs`, and merge them until few are left. Its last axis
/// holds whole rows of records, in sorted runs of `pitch`, of which the last may be shorter.
/// Returns the first `count` results of each row.
[[nodiscard]] NodePtr merge_runs(Lowering& lowering, const NodePtr& runs, const Box& domain,
                                 std::int64_t pitch, std::int64_t count,
                                 const std::shared_ptr<const Sorter>& sorter, Dtype result);

/// The records that are left of `length` if only `count` of each `run` of them stay.
[[nodiscard]] constexpr std::int64_t kept_of_runs(std::int64_t length, std::int64_t run,
                                                  std::int64_t count) {
  return length / run * std::min(count, run) + std::min(count, length % run);
}

/// Cuts `box` along `axis` at the multiples of `pitch`. Calls `visit(run, part, place)` for each
/// piece, in a scope of its own: its indices there count within the run, and it is `place` of `to`.
void for_each_run(
    Workspace& space, const Box& box, const Block& to, int axis, std::int64_t pitch,
    const std::function<void(std::int64_t run, const Box& part, const Block& place)>& visit);

}  // namespace nxa
