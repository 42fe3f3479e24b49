// Choosing the shapes of a pass's blocks and tiles.
//
// A block is one task's share, shaped so that both reading and writing it go in long runs. A tile
// is the part of it that goes through the graph at once, and should fit the CPU's cache.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/lowering.hpp"
#include "engine/subgraph.hpp"

namespace nxa {

struct Blocking {
  Dims block;
  Dims phase;  ///< Where the grid of blocks has a cut.
  Dims tile;

  /// For each node: its time and the bytes that it reads in the whole pass, and one task's memory.
  std::vector<Cost> costs;

  /// One task's, with what it holds.
  double task_memory = 0;

  /// Whether even a tile of one element is past the limit.
  bool overflows = false;

  /// As in Survey.
  std::optional<int> crowded;

  [[nodiscard]] Cost total() const {
    Cost sum;
    for (const Cost& cost : costs) sum.add(cost);
    return sum;
  }
};

/// The cheapest blocks and tiles in which `job` can cover `domain` of the graph's roots. They do
/// not depend on the number of threads.
[[nodiscard]] Blocking choose_blocking(const Subgraph& graph, const Box& domain, const Job& job,
                                       const BlockLimits& limits);

/// The largest block that suits the job, if `graph` is null, or else suits both.
[[nodiscard]] Dims largest_block(const Subgraph* graph, const Box& domain, const Job& job,
                                 const BlockLimits& limits);

}  // namespace nxa
