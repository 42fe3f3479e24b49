// Every reduction runs one loop, which folds rows of values into lanes of states. A lane is a
// result, or, where too few results lie side by side in memory, a share of one.
#include "kernels/reduce.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

#include "array/coalesce.hpp"
#include "array/memory.hpp"
#include "base/cargo.hpp"
#include "kernels/cast.hpp"
#include "kernels/copy.hpp"
#include "kernels/fold_loops.hpp"

namespace nxa {
namespace {

constexpr std::int64_t enough_lanes = 64;   // To outweigh the start of a vector loop.
constexpr std::int64_t long_run = 128;      // Values that outweigh merging the shares of a result.
constexpr std::int64_t lane_bytes = 16384;  // With the two below, sized for the first-level cache.
constexpr std::int64_t shared_lane_bytes = 2048;
constexpr std::int64_t stage_bytes = 16384;

/// The kept or the reduced axes of a block, in the order of its memory; there is at least one.
struct Axes {
  Dims shape;
  Dims strides;  ///< Of the values.
  Dims steps;    ///< Of the results along kept axes, and of the numbers along reduced ones.

  Axes(const ConstBlock& values, const Dims& axes, const Dims& axis_steps) {
    Dims distances = pick(values.strides, axes);
    // A broadcast axis offers no run of values, so it goes outside.
    std::replace(distances.begin(), distances.end(), std::int64_t{0}, std::int64_t{1} << 62);
    const Dims order = memory_order(distances);
    shape = pick(pick(values.shape, axes), order);
    std::array both{pick(pick(values.strides, axes), order), pick(axis_steps, order)};
    coalesce(shape, both);
    strides = both[0];
    steps = both[1];
  }

  /// How many indices the axes have that lie within one step of `stride`.
  [[nodiscard]] std::int64_t size_within(std::int64_t stride) const {
    std::int64_t size = 1;
    for (int k = 0; k < shape.size(); ++k) {
      if (strides[k] != 0 && (stride == 0 || std::abs(strides[k]) <= std::abs(stride))) {
        size *= shape[k];
      }
    }
    return size;
  }
};

/// The order in which a block is folded: for each tile of results, at each index of the outer
/// reduced axes, along the one reduced axis that gives the rows.
struct Walk {
  Axes kept;
  Axes outer;
  std::int64_t length;  ///< Of the axis of the rows, like the next two.
  std::int64_t stride;
  std::int64_t number_step;
  std::int64_t shares = 1;    ///< The lanes of each result, which take turns along that axis.
  Dims tile;                  ///< Whole kept axes, then part of one, from the innermost out.
  int cut_axis = 0;           ///< That one.
  bool values_adjoin = true;  ///< Whether a row's values are contiguous.
  bool states_adjoin = true;  ///< Whether a tile's states are.

  Walk(Axes kept_axes, Axes reduced_axes, const FoldTypes& types)
      : kept(std::move(kept_axes)), outer(std::move(reduced_axes)) {
    const bool few_results = product(kept.shape) < enough_lanes;
    int axis = outer.shape.size() - 1;
    if (few_results && outer.shape[axis] < long_run) {
      axis = static_cast<int>(std::ranges::max_element(outer.shape) - outer.shape.begin());
    }
    length = std::exchange(outer.shape[axis], 1);
    stride = outer.strides[axis];
    number_step = outer.steps[axis];

    const std::int64_t state_bytes = std::int64_t{types.planes} * width_of(types.word);
    const std::int64_t neighbours = kept.size_within(stride);
    const std::int64_t run = neighbours * length;
    if (neighbours < enough_lanes && (run >= long_run || few_results)) {
      const std::int64_t lanes = std::max(shared_lane_bytes / state_bytes, 16 * neighbours);
      shares = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(
          std::max<std::int64_t>(1, std::min(lanes / neighbours, length / 8)))));
      cut_tile(neighbours);
    } else if (kept.strides.back() == 1 && kept.shape.back() >= enough_lanes / 2) {
      cut_tile(std::min(kept.shape.back(), lane_bytes / state_bytes));
    } else {
      const std::int64_t staged = stage_bytes / width_of(types.value) / length;
      cut_tile(std::clamp(staged, enough_lanes, lane_bytes / state_bytes));
    }
  }

 private:
  void cut_tile(std::int64_t results) {
    tile = Dims::filled(kept.shape.size(), 1);
    cut_axis = tile.size() - 1;
    std::int64_t size = 1;
    for (int k = cut_axis; k >= 0 && results / size > 1; --k) {
      tile[k] = std::min(kept.shape[k], results / size);
      values_adjoin = values_adjoin && kept.strides[k] == size;
      states_adjoin = states_adjoin && kept.steps[k] == size;
      size *= tile[k];
      cut_axis = k;
      if (tile[k] < kept.shape[k]) break;
    }
    values_adjoin = values_adjoin && (shares == 1 || stride == size);
  }
};

/// Some results of a walk, and the place of their first value.
struct Tile {
  const Walk& walk;
  Dims shape;
  std::int64_t results = 0;
  const std::byte* values = nullptr;
  std::int64_t number = 0;
  Dims outer_index;  ///< All zeros between tiles.
};

class LaneAccumulator final : public HostAccumulator {
 public:
  LaneAccumulator(const Reduction& reduction, Dtype dtype)
      : loops_(make_fold_loops(reduction, dtype)),
        types_(loops_->types()),
        dtype_(dtype),
        result_dtype_(reduce_result_dtype(reduction.op, dtype)),
        width_(width_of(dtype)),
        value_width_(width_of(types_.value)),
        word_width_(width_of(types_.word)),
        decode_(dtype, types_.value, Overflow::warn),
        encode_(types_.result, result_dtype_, Overflow::warn) {}

  void reset(const Dims& shape) override {
    strides_ = c_strides(shape);
    size_ = product(shape);
    states_ = take_states(memory_, size_);
    loops_->clear(states_, size_);
  }

  void add(const ConstBlock& values, const Dims& first, std::int64_t number,
           const Dims& number_strides) override {
    if (values.size() == 0) return;
    const Dims kept_axes = all_axes(strides_.size());
    const Walk walk(Axes(values, kept_axes, strides_),
                    Axes(values, other_axes(values.rank(), kept_axes), number_strides), types_);
    const Axes& kept = walk.kept;
    const States states = from_lane(states_, dot(first, strides_));
    Tile tile{.walk = walk,
              .shape = walk.tile,
              .number = number,
              .outer_index = Dims::filled(walk.outer.shape.size(), 0)};
    const int cut = walk.cut_axis;
    const std::int64_t results_per_index = product(walk.tile) / walk.tile[cut];
    for_each_index(Dims(kept.shape.begin(), kept.shape.begin() + cut), [&](const Dims& index) {
      const std::int64_t first_value = dot(index, kept.strides);
      const std::int64_t first_state = dot(index, kept.steps);
      for (std::int64_t start = 0; start < kept.shape[cut]; start += walk.tile[cut]) {
        tile.shape[cut] = std::min(walk.tile[cut], kept.shape[cut] - start);
        tile.results = tile.shape[cut] * results_per_index;
        tile.values = values.data + (first_value + start * kept.strides[cut]) * width_;
        add_tile(tile, from_lane(states, first_state + start * kept.steps[cut]));
      }
    });
  }

  void merge(const Accumulator& other) override {
    loops_->merge(states_, dynamic_cast<const LaneAccumulator&>(other).states_, size_, 0);
  }

  void merge_part(const HostAccumulator& other, std::int64_t from, std::int64_t to,
                  std::int64_t count) override {
    const States theirs = dynamic_cast<const LaneAccumulator&>(other).states_;
    loops_->merge(from_lane(states_, to), from_lane(theirs, from), count, 0);
  }

  void carry(Cargo& cargo) override {
    cargo(strides_, size_);
    if (cargo.arrives()) states_ = take_states(memory_, size_);
    for (int plane = 0; plane < types_.planes; ++plane) {
      cargo.bytes({states_.data + plane * states_.plane_bytes, std::size_t(size_ * word_width_)});
    }
  }

  void finish(std::byte* results) const override {
    if (types_.result == result_dtype_) return loops_->finish(states_, size_, results);
    constexpr std::int64_t strip = 512;
    alignas(cache_line) std::array<std::byte, strip * 2 * sizeof(double)> wide;
    for (std::int64_t start = 0; start < size_; start += strip) {
      const std::int64_t count = std::min(strip, size_ - start);
      loops_->finish(from_lane(states_, start), count, wide.data());
      encode_(wide.data(), results + start * width_of(result_dtype_), count);
    }
  }

  std::int64_t bytes_per_result() const override { return types_.planes * word_width_; }

 private:
  States take_states(Scratch& scratch, std::int64_t lanes) const {
    // An odd number of cache lines keeps the planes from competing for the same cache sets.
    const std::int64_t plane_bytes = (ceil_div(lanes * word_width_, cache_line) | 1) * cache_line;
    return {scratch.take(plane_bytes * types_.planes), plane_bytes};
  }

  States from_lane(States states, std::int64_t lane) const {
    return {states.data + lane * word_width_, states.plane_bytes};
  }

  Block block_of(States states, Dims shape, Dims strides) const {
    shape.push_back(types_.planes);
    strides.push_back(states.plane_bytes / word_width_);
    return {states.data, types_.word, shape, strides};
  }

  void add_tile(Tile& tile, States states) {
    if (tile.walk.states_adjoin) return add_to_adjoining(tile, states);
    const States gathered = take_states(gathered_, tile.results);
    const Block home = block_of(states, tile.shape, tile.walk.kept.steps);
    const Block dense = block_of(gathered, tile.shape, c_strides(tile.shape));
    copy_block(home, dense);
    add_to_adjoining(tile, gathered);
    copy_block(dense, home);
  }

  void add_to_adjoining(Tile& tile, States states) {
    const Walk& walk = tile.walk;
    if (walk.shares == 1) return add_lines(tile, states);
    const States lanes = take_states(shared_, walk.shares * tile.results);
    loops_->clear(lanes, walk.shares * tile.results);
    add_lines(tile, lanes);
    for (std::int64_t half = walk.shares / 2; half > 0; half /= 2) {
      loops_->merge(lanes, from_lane(lanes, half * tile.results), half * tile.results,
                    half * walk.number_step);
    }
    loops_->merge(states, lanes, tile.results, 0);
  }

  void add_lines(Tile& tile, States lanes) {
    const Axes& outer = tile.walk.outer;
    Dims& index = tile.outer_index;
    add_line(tile, tile.values, tile.number, lanes);
    while (next_index(index, outer.shape)) {
      add_line(tile, tile.values + dot(index, outer.strides) * width_,
               tile.number + dot(index, outer.steps), lanes);
    }
  }

  /// Folds in the values of a tile along the axis of the rows.
  void add_line(const Tile& tile, const std::byte* values, std::int64_t number, States lanes) {
    const Walk& walk = tile.walk;
    const std::int64_t results = tile.results;
    const std::int64_t width = walk.shares * results;
    const bool is_direct = walk.values_adjoin && dtype_ == types_.value;
    const std::int64_t piece =
        is_direct ? walk.length : walk.shares * 4 * ceil_div(stage_bytes, 4 * width * value_width_);
    for (std::int64_t start = 0; start < walk.length; start += piece) {
      const std::int64_t count = std::min(piece, walk.length - start);
      Rows rows{.data = values + start * walk.stride * width_,
                .count = count / walk.shares,
                .stride_bytes = walk.shares * walk.stride * width_,
                .number = number + start * walk.number_step,
                .number_step = walk.shares * walk.number_step};
      if (!is_direct) {
        rows.data = stage(tile, rows.data, count);
        rows.stride_bytes = width * value_width_;
      }
      loops_->add(lanes, rows, width);
      if (const std::int64_t left = count - rows.count * walk.shares; left > 0) {
        rows.data += rows.count * rows.stride_bytes;
        rows.number += rows.count * rows.number_step;
        rows.count = 1;
        loops_->add(lanes, rows, left * results);
      }
    }
  }

  /// The values of a tile at `count` indices along the axis of the rows, dense and decoded.
  const std::byte* stage(const Tile& tile, const std::byte* values, std::int64_t count) {
    const Walk& walk = tile.walk;
    const std::int64_t results = tile.results;
    std::int64_t stride = walk.stride;
    if (!walk.values_adjoin) {
      ConstBlock from{values, dtype_, tile.shape, walk.kept.strides};
      from.shape.insert(0, count);
      from.strides.insert(0, stride);
      const Block to = dense_block(copied_.take(count * results * width_), dtype_, from.shape);
      copy_block(from, to);
      values = to.data;
      stride = results;
    }
    if (dtype_ == types_.value) return values;
    std::byte* const decoded = decoded_.take(count * results * value_width_);
    const std::int64_t together = stride == results ? count : 1;
    for (std::int64_t i = 0; i < count; i += together) {
      decode_(values + i * stride * width_, decoded + i * results * value_width_,
              together * results);
    }
    return decoded;
  }

  std::unique_ptr<FoldLoops> loops_;
  FoldTypes types_;
  Dtype dtype_;
  Dtype result_dtype_;
  std::int64_t width_;
  std::int64_t value_width_;
  std::int64_t word_width_;
  CastKernel decode_;
  CastKernel encode_;

  Dims strides_;  // Of the results.
  std::int64_t size_ = 0;
  States states_;
  Scratch memory_;
  Scratch gathered_;
  Scratch shared_;
  Scratch copied_;
  Scratch decoded_;
};

}  // namespace

Dtype reduce_result_dtype(ReduceOp op, Dtype dtype) {
  const bool is_exact = kind_of(dtype) <= Kind::integer;
  const Dtype widened = bits_of(dtype) < 32 ? Dtype::float32 : dtype;
  switch (op) {
    case ReduceOp::sum:
    case ReduceOp::prod:
      if (!is_exact) return widened;
      return kind_of(dtype) == Kind::integer && !is_signed(dtype) ? Dtype::uint64 : Dtype::int64;
    case ReduceOp::norm:
    case ReduceOp::mean: return is_exact ? Dtype::float64 : widened;
    case ReduceOp::var:
    case ReduceOp::std: return is_exact ? Dtype::float64 : part_of(widened);
    case ReduceOp::max:
    case ReduceOp::min: return dtype;
    case ReduceOp::any:
    case ReduceOp::all: return Dtype::boolean;
    case ReduceOp::tally: return Dtype::complex128;
    case ReduceOp::argmax:
    case ReduceOp::argmin: break;
  }
  return Dtype::int64;
}

std::unique_ptr<HostAccumulator> make_accumulator(const Reduction& reduction, Dtype dtype) {
  return std::make_unique<LaneAccumulator>(reduction, dtype);
}

}  // namespace nxa
