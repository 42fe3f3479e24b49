// Evaluating arrays to look at their elements, a block at a time on all threads, without storing
// them. The boxes cover each element once, and do not depend on the number of threads.
#pragma once

#include <functional>

#include "engine/graph.hpp"
#include "engine/sink.hpp"
#include "nxa/options.hpp"

namespace nxa {

/// The values are dense. What follows `wait_for_turn` runs for one box at a time, in a fixed order.
using BlockVisitor =
    std::function<void(const Box& box, const ConstBlock& values, const WaitForTurn& wait_for_turn)>;

/// Without this, each rank of a team visits all boxes.
struct SharedVisit {
  /// Collective: merges what the ranks have seen. It is not called if each has seen all.
  std::function<void(Team&)> unite = {};

  /// What the visitor changes in its turn, if anything.
  std::function<void(Cargo&)> carry = {};
};

void visit_blocks(const NodePtr& node, const BlockVisitor& visit, Options options,
                  const SharedVisit& shared = {});

/// The same box of two arrays, both dense. Only with one thread and one axis do they come in order.
using PairVisitor = std::function<void(const Box& box, const ConstBlock& a, const ConstBlock& b)>;

/// `a` and `b` have one shape, and any dtypes.
void visit_pairs(const NodePtr& a, const NodePtr& b, const PairVisitor& visit,
                 const Options& options, const SharedVisit& shared = {});

}  // namespace nxa
