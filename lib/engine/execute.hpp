// Planning a graph, and running the plan.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/graph.hpp"
#include "engine/sink.hpp"
#include "nxa/array.hpp"
#include "nxa/options.hpp"

namespace nxa {

/// What a plan will cost.
struct PlanSummary {
  struct Pass {
    std::string purpose;  ///< "write the result", "reduce [5, 4] along [0]".
    Dims shape;           ///< Of all that its tasks cover.
    Dims block;           ///< Of one task's part.
    std::int64_t tasks = 0;
    std::int64_t bytes_read = 0;
  };

  /// Handing over a small result that an earlier pass left in memory is not a pass.
  std::vector<Pass> passes;
  std::int64_t bytes_read = 0;  ///< From sources and spills, as decoded.
  std::int64_t peak_memory = 0;
  std::int64_t spill_bytes = 0;

  /// Estimates of what crosses between the host and devices, in either direction.
  std::int64_t bytes_crossed = 0;
  std::int64_t copies = 0;

  /// What the host does in place of a device: "cuda:0 declines exp of complex64: ...".
  std::vector<std::string> declined;
};

/// The plan that execute would run. It opens deferred arrays, but reads no elements.
[[nodiscard]] PlanSummary summarize_plan(const NodePtr& result, const SinkTraits& sink,
                                         const Options& options);

/// Computes `result` and writes all of it to `sink`, then finishes every source.
void execute(const NodePtr& result, Sink& sink, const Options& options);

/// Computes `result` into `destination`, which has its dtype and shape and any distinct layout, on
/// any device. Throws Refused before anything is written if the door refuses an array.
void execute(const NodePtr& result, const Array& destination, const Options& options);

/// The options with the defaults for threads and memory filled in.
[[nodiscard]] Options with_defaults(Options options);

}  // namespace nxa
