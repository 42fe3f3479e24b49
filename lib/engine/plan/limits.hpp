// How much of the budget one task may take.
#pragma once

#include "engine/plan/blocking.hpp"
#include "nxa/options.hpp"

namespace nxa {

/// One budget serves the host and the devices, so it must leave room on the fullest.
[[nodiscard]] Options within_devices(Options options, const Subgraph& graph);

/// A share of the budget that lets many tasks fly, but under a small budget prefers long runs.
[[nodiscard]] BlockLimits limits_for(const Options& options);

/// A chunk is decoded whole however small the budget is, and best fills a block of its own size.
[[nodiscard]] BlockLimits limits_with_chunks(const Subgraph& graph, const Options& options);

/// Within those. From a server, blocks are made small so that many are in flight, as far as that
/// fetches nothing more.
[[nodiscard]] Blocking blocking_within(const Subgraph& graph, const Box& domain, const Job& job,
                                       const Options& options);

}  // namespace nxa
