#include "engine/plan/blocking.hpp"

#include <algorithm>
#include <limits>

#include "engine/plan/survey.hpp"

namespace nxa {
namespace {

constexpr double infeasible = std::numeric_limits<double>::infinity();

double elements_of(const Dims& shape) { return static_cast<double>(product(shape)); }

double uncached_time(double bytes) {
  return std::max(0.0, bytes - cache_bytes) * price::uncached_byte;
}

/// The shapes to choose from: multiples of `unit`, cut off at `bounds`.
struct Shapes {
  Dims bounds;
  Dims unit;
  Dims grain;               ///< Extents stop at this on their way up, and then are its multiples.
  bool contiguous = false;  ///< Whether an axis grows only once all later ones are whole.
  std::int64_t most_elements = 0;

  /// The smallest one that holds `wanted`, as far as the bounds allow.
  Dims around(Dims wanted) const {
    for (int axis = 0; axis < wanted.size(); ++axis) {
      wanted[axis] = std::min(ceil_div(wanted[axis], unit[axis]) * unit[axis], bounds[axis]);
    }
    return wanted;
  }

  /// About twice the extent, in such a way that the last part along the axis is not much shorter,
  /// and that the parts come in pairs: an odd one would run alone at the end.
  std::int64_t next_extent(int axis, std::int64_t extent) const {
    const std::int64_t bound = bounds[axis];
    const std::int64_t coarse = grain[axis] % unit[axis] == 0 ? grain[axis] : unit[axis];
    if (extent < coarse && 3 * extent >= coarse) return std::min(coarse, bound);
    std::int64_t multiple = extent < coarse ? unit[axis] : coarse;
    if (multiple == 1 && extent >= 16) multiple = 16;  // Whole vectors, in a transpose.
    std::int64_t parts = ceil_div(bound, 2 * extent);
    if (parts > 3) parts += parts % 2;
    const std::int64_t even = ceil_div(bound, parts);
    return std::min(ceil_div(even, multiple) * multiple, bound);
  }
};

struct Candidate {
  Dims shape;
  double time;  ///< For each element.
};

using TimeOfShape = std::function<double(const Dims&)>;

/// From `least` up, each shape the best way to double the one before, or where that is past a
/// limit, to add half.
std::vector<Candidate> grow(const Shapes& shapes, const Dims& least, const TimeOfShape& time) {
  std::vector<Candidate> path{{least, time(least) / elements_of(least)}};
  while (true) {
    Candidate best{{}, infeasible};
    for (int axis = least.size() - 1; axis >= 0; --axis) {
      Dims shape = path.back().shape;
      if (shape[axis] == shapes.bounds[axis]) continue;
      const std::int64_t extent = shape[axis];
      for (const std::int64_t doubled : {extent, extent - extent / 4}) {
        shape[axis] = shapes.next_extent(axis, doubled);
        if (shape[axis] <= extent || product(shape) > shapes.most_elements) continue;
        const double each = time(shape) / elements_of(shape);
        if (each < best.time * 0.999) best = {shape, each};
        if (each != infeasible) break;
      }
      if (shapes.contiguous) break;
    }
    if (best.time == infeasible) return path;
    path.push_back(best);
  }
}

std::vector<Candidate> grow(const Shapes& shapes, const TimeOfShape& time) {
  return grow(shapes, shapes.around(shapes.unit), time);
}

/// The fastest of a whole chunk and its slabs. Growing from one element may never reach them, since
/// the shapes on the way lie across several chunks.
Candidate best_part_of_chunk(const Shapes& shapes, const TimeOfShape& time) {
  Candidate best{{}, infeasible};
  for (int axis = 0; axis < shapes.grain.size(); ++axis) {
    for (int parts = axis == 0 ? 1 : 2; parts <= 16 && parts <= shapes.grain[axis]; ++parts) {
      Dims slab = shapes.grain;
      slab[axis] = ceil_div(slab[axis], parts);
      slab = shapes.around(slab);
      if (product(slab) > shapes.most_elements) continue;
      const double each = time(slab) / elements_of(slab);
      if (each < best.time * 0.999) best = {slab, each};
      if (each != infeasible && shapes.grain[axis] % parts == 0) break;
    }
  }
  return best;
}

/// The smallest shape that is about as fast as any.
Candidate smallest_good(const std::vector<Candidate>& path) {
  const double best = std::ranges::min(path, {}, &Candidate::time).time;
  return *std::ranges::find_if(path, [&](const Candidate& c) { return c.time <= best * 1.02; });
}

class Search {
 public:
  Search(const Subgraph* graph, const Box& domain, const Job& job, const BlockLimits& limits)
      : graph_(graph),
        domain_(domain),
        job_(job),
        limits_(limits),
        sink_(job.constraints()),
        order_(job.task_order(domain.rank())),
        grain_(graph != nullptr ? grain_of(*graph, domain) : Grain(domain.rank())) {
    if (!sink_.chunks.empty()) grain_.phase = Dims::filled(domain.rank(), 0);
    for (int i = 0; graph != nullptr && i < graph->size(); ++i) {
      if (!graph->node(i)->site().is_host()) launches_ += price::launch;
    }
  }

  std::vector<Candidate> blocks(bool contiguous = false) const {
    const Dims unit = sink_.chunks.empty() ? Dims::filled(domain_.rank(), 1) : sink_.chunks;
    const Shapes shapes{domain_.count, unit, grain_.size, contiguous || sink_.sequential,
                        limits_.elements};
    const auto time = [&](const Dims& block) { return block_time(block); };
    std::vector<Candidate> path = grow(shapes, time);
    if (shapes.contiguous || product(grain_.size) == 1) return path;
    const Candidate part = best_part_of_chunk(shapes, time);
    return part.time < smallest_good(path).time ? grow(shapes, part.shape, time) : path;
  }

  Blocking choose() const {
    const bool small = is_small();
    const Dims block = small ? domain_.count : best_block();
    const Survey of_block(*graph_, typical_box(block));
    const Cost own = job_.block_cost(domain_.count, block);
    // A workspace that even one element needs must not hold the tile to that one element.
    const Box element = typical_box(Dims::filled(block.size(), 1));
    const double least = small ? 0 : Survey(*graph_, element).total.memory;
    const double most = std::max(limits_.memory, least + limits_.memory / 2);
    const auto [tile, holds, room] =
        small ? Tiling{block, true, {}} : best_tiling(block, own, of_block, most);
    const Survey of_tile(*graph_, typical_box(tile));

    Blocking blocking{.block = block,
                      .phase = grain_.phase,
                      .tile = tile,
                      .overflows = least > limits_.memory,
                      .crowded = of_block.crowded ? of_block.crowded : of_tile.crowded};
    const double all = elements_of(domain_.count);
    const double tiles = all / elements_of(tile);
    const std::vector<double> shares = decoded_shares(block, of_block);
    const double unheld = own.memory + of_tile.total.memory;
    const double cache = room.value_or(std::max(limits_.memory - unheld, 0.0));
    const double kept_share =
        holds && !room ? 1 : std::min(cache / of_block.total.held_memory, 1.0);
    blocking.task_memory = unheld + of_block.total.held_memory * kept_share;
    for (int i = 0; i < graph_->size(); ++i) {
      const Cost& each = of_tile.costs[i];
      const Cost& held = holds ? of_block.costs[i] : each;
      const double holdings = holds ? blocks_of_chunks(block) * shares[i] : tiles;
      blocking.costs.push_back(
          {.time = each.time * tiles + held.held_time * holdings,
           .memory = each.memory,
           .bytes_read = each.bytes_read * tiles + held.held_bytes_read * holdings,
           .requests = each.requests * tiles + held.held_requests * holdings,
           .held_memory = of_block.costs[i].held_memory * kept_share});
    }
    return blocking;
  }

 private:
  struct Tiling {
    Dims tile;
    bool holds;  ///< Whether each of the block's chunks stays for as long as its tiles need it.

    /// For the chunks that stay. By default all if it holds them, else what the limit leaves.
    std::optional<double> room;
  };

  /// `own` is the block's cost in the job.
  Tiling best_tiling(const Dims& block, const Cost& own, const Survey& of_block,
                     double most_memory) const {
    const Cost& made = of_block.total;
    const auto best_within = [&](const Dims& bounds, const Dims& unit, bool holds) {
      return smallest_good(grow({bounds, unit, grain_.size, false, max_elements}, [&](auto& tile) {
        return tile_time(block, tile, holds, most_memory);
      }));
    };
    const auto best = [&](const Dims& unit, bool holds) { return best_within(block, unit, holds); };
    if (!can_hold(own, made) && fits_one_tile(own, made)) {
      return {best(aligned_unit(block), false).shape, false, {}};
    }
    const bool holds = can_hold({}, made);
    const Candidate any = best(Dims::filled(block.size(), 1), holds);
    if (holds && made.held_memory > 8 * cache_bytes &&
        std::ranges::min(decoded_shares(block, of_block)) == 1) {
      // Tiles of whole chunks may be as fast, and then no chunk need outlive its tile.
      const Candidate whole = best(aligned_unit(block), false);
      const Cost of_whole = Survey(*graph_, typical_box(whole.shape)).total;
      const double room = 2 * of_whole.held_memory;
      if (of_whole.memory + room < made.held_memory &&
          whole.time <= 1.1 * (any.time + made.held_time / elements_of(block))) {
        return {whole.shape, false, room};
      }
      // Else tiles of few layers of chunks may be, and then only those layers are held.
      if (block.empty()) return {any.shape, holds, {}};
      Dims layers = block;
      if (block[0] % grain_.size[0] == 0 && grain_.phase[0] == 0) layers[0] = grain_.size[0];
      for (; layers[0] < block[0]; layers[0] *= 2) {
        const Cost of_layers = Survey(*graph_, typical_box(layers)).total;
        const double count = elements_of(block) / elements_of(layers);
        if (of_layers.held_time * count > 1.001 * made.held_time) break;  // They share chunks.
        Dims unit = Dims::filled(block.size(), 1);
        unit[0] = layers[0];
        const Candidate thin = best_within(layers, unit, true);
        if (thin.time <= 1.05 * any.time) return {thin.shape, true, of_layers.held_memory};
      }
    }
    return {any.shape, holds, {}};
  }

  /// Tiles count from their block's start, so they follow the chunks only along axes where the
  /// blocks do. Along the others they must span the block.
  Dims aligned_unit(Dims block) const {
    for (int axis = 0; axis < block.size(); ++axis) {
      if (block[axis] % grain_.size[axis] == 0 || block[axis] == domain_.count[axis]) {
        block[axis] = 1;
      }
    }
    return block;
  }

  /// Runs join only once a row is whole, which growing by the best step does not foresee.
  Dims best_block() const {
    const Candidate free = smallest_good(blocks());
    if (sink_.sequential || domain_.rank() < 2) return free.shape;  // It grew by rows already.
    const Candidate rows = smallest_good(blocks(/*contiguous=*/true));
    return rows.time < free.time ? rows.shape : free.shape;
  }

  /// Whether there is nothing to choose, which matters when arrays come by the thousand.
  bool is_small() const {
    if (product(domain_.count) > limits_.elements) return false;
    Cost cost = Survey(*graph_, domain_).total;
    cost.add(job_.block_cost(domain_.count, domain_.count));
    return cost.memory + cost.held_memory <= std::min(cache_bytes, limits_.memory) &&
           cost.time + cost.held_time <= 20 * price::task;
  }

  /// A cell from the middle of the grid.
  Box typical_box(const Dims& shape) const {
    Dims first = shape;
    for (int axis = 0; axis < shape.size(); ++axis) {
      const std::int64_t phase = grain_.phase[axis] % shape[axis];
      const std::int64_t room = domain_.count[axis] - shape[axis] - phase;
      first[axis] = room < 0 ? 0 : phase + room / shape[axis] / 2 * shape[axis];
    }
    return domain_.part(first, shape);
  }

  /// How many blocks the domain comes to, if one that is cut off counts by the chunks it touches.
  double blocks_of_chunks(const Dims& block) const {
    double blocks = 1;
    for (int axis = 0; axis < block.size(); ++axis) {
      const std::int64_t extent = domain_.count[axis];
      if (block[axis] == extent) continue;
      const std::int64_t size = grain_.size[axis];
      const std::int64_t lead = (size - grain_.phase[axis]) % size;
      const std::int64_t covered = size < extent ? ceil_div(lead + extent, size) * size : extent;
      blocks *= static_cast<double>(covered) / static_cast<double>(block[axis]);
    }
    return blocks;
  }

  /// For each node, the share of a block's chunks that its task decodes. A run of consecutive tasks
  /// decodes them once between them, unless it goes round more of them than one block holds.
  std::vector<double> decoded_shares(const Dims& block, const Survey& of_block) const {
    std::vector<double> shares(graph_->size(), 1);
    Dims run = block;
    for (int k = order_.size() - 1; k >= 0; --k) {
      const int axis = static_cast<int>(order_[k]);
      run[axis] = std::clamp(grain_.size[axis], block[axis], domain_.count[axis]);
      if (run[axis] > block[axis]) {
        // A run that only passes on to the next chunk has a short stretch that stays within one.
        const Box whole = typical_box(run);
        const std::int64_t stretch = std::max(block[axis], run[axis] / 9);
        Box middle = whole;
        middle.start[axis] += (run[axis] - stretch) / 2 * whole.step[axis];
        middle.count[axis] = stretch;
        const Survey of_run(*graph_, whole);
        const Survey of_middle(*graph_, middle);
        for (int i = 0; i < graph_->size(); ++i) {
          const double held = of_block.costs[i].held_memory;
          if (held > 0 && of_middle.costs[i].held_memory <= held &&
              of_run.costs[i].held_memory <= 2 * held) {
            shares[i] = elements_of(block) / elements_of(run);
          }
        }
      }
      if (run[axis] < domain_.count[axis]) break;
    }
    return shares;
  }

  /// Of a block that holds its chunks. Tasks that share a chunk wait for the one that decodes it.
  double decoding_time(const Dims& block, const Survey& of_block) const {
    const std::vector<double> shares = decoded_shares(block, of_block);
    double time = 0;
    for (int i = 0; i < graph_->size(); ++i) {
      time += of_block.costs[i].held_time * std::min(1.0, 2 * shares[i]);
    }
    return time;
  }

  bool can_hold(const Cost& own, const Cost& made) const {
    return own.memory + made.held_memory <= limits_.memory;
  }

  /// Such a block decodes each chunk that it touches once, without holding any.
  bool fits_one_tile(const Cost& own, const Cost& made) const {
    return own.memory + made.memory <= limits_.memory;
  }

  double block_time(const Dims& block) const {
    const Cost own = job_.block_cost(domain_.count, block);
    std::optional<Survey> of_block;
    if (graph_ != nullptr) of_block.emplace(*graph_, typical_box(block));
    const Cost made = of_block ? of_block->total : Cost{};
    const bool holds = can_hold(own, made);
    if (!holds && !fits_one_tile(own, made)) return infeasible;
    const double memory = own.host_memory() + (holds ? made.held_memory : made.host_memory());
    const double decoding = holds && of_block ? decoding_time(block, *of_block) : made.held_time;
    // Each thread touches its memory for the first time, and idles while the last block ends.
    const double once = 4 * memory * price::write_byte + made.time;
    return price::task + launches_ + own.time + made.time + decoding +
           uncached_time(own.host_memory()) +
           once * elements_of(block) / elements_of(domain_.count);
  }

  double tile_time(const Dims& block, const Dims& tile, bool block_holds_chunks,
                   double most_memory) const {
    const Cost made = Survey(*graph_, typical_box(tile)).total;
    if (made.memory > most_memory) return infeasible;
    return 4 * price::call + launches_ + made.time + (block_holds_chunks ? 0 : made.held_time) +
           uncached_time(made.host_memory()) + job_.tile_time(block, tile);
  }

  const Subgraph* graph_;
  const Box& domain_;
  const Job& job_;
  BlockLimits limits_;
  SinkTraits sink_;
  Dims order_;
  Grain grain_;
  double launches_ = 0;  // The time that a tile of any size takes on devices.
};

}  // namespace

Blocking choose_blocking(const Subgraph& graph, const Box& domain, const Job& job,
                         const BlockLimits& limits) {
  return Search(&graph, domain, job, limits).choose();
}

Dims largest_block(const Subgraph* graph, const Box& domain, const Job& job,
                   const BlockLimits& limits) {
  return Search(graph, domain, job, limits).blocks().back().shape;
}

}  // namespace nxa
