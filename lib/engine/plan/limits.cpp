#include "engine/plan/limits.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "device/driver.hpp"
#include "device/spare_memory.hpp"
#include "engine/plan/resources.hpp"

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
  // A block and a tile for each of the tasks that are to be in flight.
  const double share = static_cast<double>(options.memory) / 2 / reads_abreast(graph);
  limits.memory = std::min(limits.memory, std::max(share, 0x1p20));
  std::int64_t chunk = 0;
  for (const auto& source : sources_of(graph)) {
    chunk = std::max(chunk, chunk_bytes(source->traits()));
  }
  const auto block = static_cast<double>(std::min(chunk, options.memory / 5));
  const double needed = static_cast<double>(chunk) + std::max(block, limits.memory / 2);
  return {std::max(limits.memory, needed), limits.elements};
}

}  // namespace nxa
