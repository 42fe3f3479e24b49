// Planning a graph, and running the plan.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/graph.hpp"
#include "engine/sink.hpp"
#include "nxa/array.hpp"
#include "nxa/options.hpp"
#include "nxa/plan.hpp"

namespace nxa {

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
