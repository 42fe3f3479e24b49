#include "engine/plan/spill_tile.hpp"

#include <algorithm>

#include "engine/plan/limits.hpp"
#include "engine/plan/store.hpp"
#include "engine/plan/survey.hpp"

namespace nxa {
namespace {

/// The largest extent up to `most` whose multiples include whole chunks.
std::int64_t fitting_down(std::int64_t most, std::int64_t chunk) {
  return most >= chunk ? most - most % chunk : largest_divisor(chunk, most);
}

/// The same, unless that is far too short: then the next larger divisor of `chunk`.
std::int64_t fitting_near(std::int64_t extent, std::int64_t chunk) {
  const std::int64_t below = fitting_down(extent, chunk);
  if (4 * below >= extent) return below;
  return chunk / largest_divisor(chunk, chunk / extent);
}

}  // namespace

Dims spill_tile(const Draft& draft, const Box& region, const Dims& wanted, const Options& options) {
  if (region.rank() < 2 || 2 * region.rank() > max_rank) return {};
  const Dtype dtype = draft.roots[0]->dtype();
  const Dims ones = Dims::filled(region.rank(), 1);
  const auto job = copy_job(dtype, tiled_spill_store(dtype, ones, ones).sink);
  Dims tile = largest_block(&draft.graph, region, *job, limits_with_chunks(draft.graph, options));

  // Blocks are made of whole tiles, and should end where chunks do.
  const Dims grain = grain_of(draft.graph, region).size;
  for (int axis = 0; axis < tile.size(); ++axis) {
    tile[axis] = std::min(tile[axis], wanted[axis]);
    if (tile[axis] < region.count[axis]) tile[axis] = fitting_near(tile[axis], grain[axis]);
  }
  const double most = std::min(limits_for(options).memory / 8, 0x1p20) / width_of(dtype);
  for (int axis = 0; axis < tile.size(); ++axis) {
    while (tile[axis] > 1 && double(product(tile)) > most) {
      tile[axis] = fitting_down(ceil_div(tile[axis], 2), grain[axis]);
    }
  }
  return tile;
}

}  // namespace nxa
