#include "engine/plan/limits.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "device/driver.hpp"
#include "device/spare_memory.hpp"
#include "engine/plan/resources.hpp"
#include "engine/plan/survey.hpp"

namespace nxa {

Options within_devices(Options options, const Subgraph& graph) {
  std::set<device::Driver*> drivers;
  for (const NodePtr& node : graph.nodes()) {
    if (!node->site().is_host()) drivers.insert(&node->site().driver());
  }
  for (device::Driver* driver : drivers) {
    // Rounded, so that the plan does not follow each small allocation of other programs.
    const auto free = static_cast<std::int64_t>(
        std::bit_floor<std::uint64_t>(driver->free_memory() + driver->spare_memory().bytes()));
    options.memory =
        std::min({options.memory, free / 4, 2 * driver->properties().largest_allocation});
  }
  return options;
}

BlockLimits limits_for(const Options& options) {
  const auto budget = static_cast<double>(options.memory);
  const double share = std::max({budget / 8, std::min(budget * 0.4, 0x1p24), 0x1p16});
  return {share, options.block_elements > 0 ? options.block_elements : max_elements};
}

BlockLimits limits_with_chunks(const Subgraph& graph, const Options& options) {
  BlockLimits limits = limits_for(options);
  const std::int64_t chunk = largest_chunk_bytes(graph);
  const auto block = static_cast<double>(std::min(chunk, options.memory / 5));
  const double needed = static_cast<double>(chunk) + std::max(block, limits.memory / 2);
  return {std::max(limits.memory, needed), limits.elements};
}

Blocking blocking_within(const Subgraph& graph, const Box& domain, const Job& job,
                         const Options& options) {
  const BlockLimits most = limits_with_chunks(graph, options);
  Blocking roomy = choose_blocking(graph, domain, job, most);
  const int abreast = reads_abreast(graph);
  if (abreast == 1) return roomy;

  const Dims grain = grain_of(graph, domain).size;
  const auto splits_chunks = [&](const Blocking& blocking) {
    for (int axis = 0; axis < domain.rank(); ++axis) {
      if (blocking.block[axis] < std::min(grain[axis], domain.count[axis])) return true;
    }
    return false;
  };
  // A block and a tile for each of the tasks that are to be in flight.
  const double share = std::max(double(options.memory) / 2 / abreast, 0x1p20);
  for (BlockLimits limits{share, most.elements}; limits.memory < most.memory; limits.memory *= 2) {
    Blocking tight = choose_blocking(graph, domain, job, limits);
    if (tight.overflows || (splits_chunks(tight) && !splits_chunks(roomy))) continue;
    if (tight.total().bytes_read <= 1.1 * roomy.total().bytes_read) return tight;
  }
  return roomy;
}

}  // namespace nxa
