#include "engine/plan/spill_tile.hpp"

#include <algorithm>

#include "engine/plan/limits.hpp"
#include "engine/plan/resources.hpp"
#include "engine/plan/survey.hpp"
#include "engine/store.hpp"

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

/// Blocks are made of whole tiles, so with this one they can end where chunks of `grain` do.
Dims fitted(Dims tile, const Dims& grain, const Dims& bounds, double most_elements) {
  for (int axis = 0; axis < tile.size(); ++axis) {
    if (tile[axis] < bounds[axis]) tile[axis] = fitting_near(tile[axis], grain[axis]);
  }
  for (int axis = 0; axis < tile.size(); ++axis) {
    while (tile[axis] > 1 && double(product(tile)) > most_elements) {
      tile[axis] = fitting_down(ceil_div(tile[axis], 2), grain[axis]);
    }
  }
  return tile;
}

/// For reading all of `shape` in boxes of `wanted`, if each takes whole tiles.
double reading_time(const Dims& shape, const Dims& wanted, const Dims& tile, int width) {
  auto reads = static_cast<double>(product(shape));
  for (int axis = 0; axis < tile.size(); ++axis) {
    reads /= double(std::min(tile[axis], wanted[axis]));
  }
  return reads * (price::read_run + double(product(tile)) * width * price::read_byte);
}

}  // namespace

Dims spill_tile(const Draft& draft, const Box& region, const Dims& wanted, const Options& options) {
  if (region.rank() < 2 || 2 * region.rank() > max_rank) return {};
  const Dtype dtype = draft.roots[0]->dtype();
  const BlockLimits limits = limits_with_chunks(draft.graph, options);
  const auto job_with = [&](const Dims& tile) {
    return copy_job(dtype, tiled_spill_store(dtype, tile, tile).sink);
  };
  const Dims ones = Dims::filled(region.rank(), 1);
  Dims common = largest_block(&draft.graph, region, *job_with(ones), limits);
  for (int axis = 0; axis < common.size(); ++axis) {
    common[axis] = std::min(common[axis], wanted[axis]);
  }

  // An extent of the chunks may have no divisor near the one wanted. Then the tiles either suit
  // their readers badly, or cross the chunks.
  const double most = std::min(limits_for(options).memory / 8, 0x1p20) / width_of(dtype);
  const Dims within = fitted(common, grain_of(draft.graph, region).size, region.count, most);
  const Dims across = fitted(common, ones, region.count, most);
  const auto time_with = [&](const Dims& tile) {
    return reading_time(region.count, wanted, tile, width_of(dtype)) +
           choose_blocking(draft.graph, region, *job_with(tile), limits).total().time;
  };
  const bool crossing_pays = across != within && time_with(across) < 0.8 * time_with(within);
  return crossing_pays ? across : within;
}

std::optional<Piecing> spill_pieces(const Draft& draft, const Box& region, const Dims& wanted,
                                    const Dims& tile, const Options& options) {
  if (tile.empty()) return std::nullopt;
  const Dtype dtype = draft.roots[0]->dtype();
  const BlockLimits limits = limits_with_chunks(draft.graph, options);
  const auto size = double(product(region.count));
  const auto both_passes = [&](const KeptStore& store) {
    const Blocking writing =
        choose_blocking(draft.graph, region, *copy_job(dtype, store.sink), limits);
    Cost cost = writing.total();
    const Box middle = middle_of(whole_box(region.count), wanted);
    cost.add(Survey(Subgraph({&store.node, 1}), middle).total, size / double(product(wanted)));
    cost.memory = writing.task_memory + 2 * double(largest_chunk_bytes(draft.graph));
    return cost;
  };
  const Cost tiled = both_passes(tiled_spill_store(dtype, region.count, tile));
  if (tiled.bytes_read < 2.5 * size * width_of(dtype)) return std::nullopt;

  const KeptStore line = spill_store(dtype, {product(region.count)});
  Piecing cuts{grain_of(draft.graph, region).size, wanted};
  const auto job = copy_job(dtype, pieced_store(line, region.count, cuts).sink);
  cuts.cell = largest_block(&draft.graph, region, *job, limits);
  const Cost pieced = both_passes(pieced_store(line, region.count, cuts));
  const bool pays = pieced.time < 0.9 * tiled.time && pieced.memory <= double(options.memory);
  return pays ? std::optional(cuts) : std::nullopt;
}

}  // namespace nxa
