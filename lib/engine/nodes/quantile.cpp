// Quantiles along axes. A row that fits a tile is selected from along the way. Longer ones get a
// few passes that only count, and so store nothing.
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "base/fail.hpp"
#include "engine/lowering.hpp"
#include "engine/matrix.hpp"
#include "engine/nodes/reduce.hpp"
#include "engine/overlap.hpp"
#include "kernels/quantiles.hpp"
#include "team/team.hpp"

namespace nxa {
namespace {

/// One round of a search. Each task counts its block, and adds that to the totals of its rows.
class QuantileJob final : public Job {
 public:
  /// The last round has a sink for the results.
  QuantileJob(std::shared_ptr<QuantileSearch> search, int round, Dims axes, int rank,
              std::shared_ptr<Sink> sink, std::int64_t results)
      : search_(std::move(search)),
        round_(round),
        per_row_(search_->counters(round)),
        axes_(std::move(axes)),
        kept_(other_axes(rank, axes_)),
        sink_(std::move(sink)),
        results_(results) {}

  SinkTraits constraints() const override { return {}; }

  Dims task_order(int /*rank*/) const override {
    Dims order = kept_;
    for (const std::int64_t axis : axes_) order.push_back(axis);
    return order;
  }

  Cost block_cost(const Dims& /*domain*/, const Dims& block) const override {
    const auto bytes = static_cast<double>(shared_bytes(block));
    return {.time = 2 * bytes * price::state_byte, .memory = bytes};
  }

  std::int64_t shared_bytes(const Dims& block) const override {
    return product(pick(block, kept_)) * per_row_ * std::int64_t{sizeof(std::int64_t)};
  }

  double tile_time(const Dims& /*block*/, const Dims& tile) const override {
    return static_cast<double>(product(pick(tile, kept_))) * price::call;
  }

  void run(const Task& task) override {
    const Dims rows = pick(task.block.count, kept_);
    const std::span counters(
        allocate_elements<std::int64_t>(scratch_of(task.space), product(rows) * per_row_),
        product(rows) * per_row_);
    std::ranges::fill(counters, 0);
    task.for_each_tile([&](const Box& box, const Dims& first) {
      count(task, box, pick(first, kept_), counters.data());
    });
    if (!complete(task, counters)) return;

    const std::int64_t* next = counters.data();
    for_each_index(rows, [&](const Dims& index) {
      search_->narrow(round_, row_at(task, index), std::exchange(next, next + per_row_));
    });
    if (sink_) write(task, rows);
  }

  Dims carried_axes() const override { return axes_; }
  void carry(Cargo& cargo) override { cargo(totals_); }

  void unite(Team& team) override {
    if (sink_) return sink_->unite(team);
    team.unite("the digits of quantiles", search_->rows(), QuantileSearch::keep_further);
  }

 private:
  /// Of the row at `index` in the block.
  std::int64_t row_at(const Task& task, const Dims& index) const {
    const Dims strides = c_strides(pick(task.domain.count, kept_));
    return dot(pick(task.block.start, kept_), strides) + dot(index, strides);
  }

  /// The tile's rows start at `first` in the block.
  void count(const Task& task, const Box& tile, const Dims& first, std::int64_t* counters) const {
    const ConstBlock values =
        rows_along(task.space, task.space.produce(*task.roots[0], tile), axes_);
    const Dims rows = pick(tile.count, kept_);
    const Dims in_block = c_strides(pick(task.block.count, kept_));
    const Dims in_domain = c_strides(pick(task.domain.count, kept_));
    const std::int64_t first_row = row_at(task, first);
    Dims index = Dims::filled(rows.size(), 0);
    for_each_band(values, scratch_of(task.space), [&](std::int64_t, const ConstBlock& band) {
      for (std::int64_t row = 0; row < band.shape[0]; ++row, next_index(index, rows)) {
        search_->count(round_, first_row + dot(index, in_domain), band.at({row, 0}), band.shape[1],
                       counters + (dot(first, in_block) + dot(index, in_block)) * per_row_);
      }
    });
  }

  /// Returns whether the counters now hold all of their rows.
  bool complete(const Task& task, std::span<std::int64_t> counters) {
    const auto [is_first, is_last] = task.ends_along(axes_);
    if (is_first && is_last) return true;
    task.carry_turn.enter();
    if (is_first) totals_.assign(counters.size(), 0);
    std::ranges::transform(totals_, counters, is_last ? counters.data() : totals_.data(),
                           std::plus());
    task.carry_turn.leave();
    return is_last;
  }

  void write(const Task& task, const Dims& rows) const {
    Dims shape = rows;
    shape.push_back(results_);
    Box box = whole_box(shape);
    std::ranges::copy(pick(task.block.start, kept_), box.start.begin());
    task.deliver(*sink_, box, Dtype::float64, [&](const Block& to) {
      task.space.write_densely(to, [&](const Block& dense) {
        auto* next = elements_at<double>(dense.data);
        for_each_index(rows, [&](const Dims& index) {
          search_->write_results(row_at(task, index), std::exchange(next, next + results_));
        });
      });
    });
  }

  std::shared_ptr<QuantileSearch> search_;
  int round_;
  std::int64_t per_row_;
  Dims axes_;
  Dims kept_;
  std::shared_ptr<Sink> sink_;
  std::int64_t results_;
  std::vector<std::int64_t> totals_;
};

class QuantileNode final : public AlongAxesNode {
 public:
  QuantileNode(const NodePtr& operand, const Quantiles& quantiles, const Dims& axes)
      : AlongAxesNode(Dtype::float64, shape_of(*operand, quantiles, axes), {operand}, axes),
        quantiles_(quantiles),
        kept_(other_axes(operand->rank(), axes)),
        results_(shape().back()) {
    follow_operands("quantile", operand->dtype(), "there is no kernel for it");
  }

  std::string signature() const override {
    return fmt::format("quantiles {} {} {}", fmt::join(quantiles_.q, " "), quantiles_.skip_nan,
                       axes());
  }

  NodePtr with_operands(std::vector<NodePtr> operands) const override {
    return std::make_shared<QuantileNode>(operands[0], quantiles_, axes());
  }

  std::vector<Need> needs(const Box& box) const override { return {{0, rows_of(box)}}; }

  Cost cost(const Box& box) const override {
    const auto rows = static_cast<double>(rows_in(box));
    const auto row_bytes = static_cast<double>(length() * width_of(operand().dtype()));
    return {
        .time = price::call + rows * double(length()) * price::ordered,
        .memory = rows * double(results_) * sizeof(double) +
                  (2 + (are_rows() ? 0 : rows + std::min<double>(rows, band_rows))) * row_bytes};
  }

  Grain grain(std::span<const Grain> operands) const override {
    Grain grain = kept_grain(operands[0]);
    grain.size.back() = results_;
    return grain;
  }

  bool needs_own_pass(const Box& region, const BlockLimits& limits) const override {
    const double row_bytes = 4 * double(length()) * width_of(operand().dtype());
    if (row_bytes > limits.memory || length() > limits.elements) return true;
    if (rows_in(region) < 8 && length() > 1 << 20) return true;  // For all cores.
    // Few columns fit a tile, so it would read the same parts again for the others.
    const auto abreast = static_cast<double>(rows_abreast(region));
    const double kept = double(rows_in(region)) * double(QuantileSearch::bytes_per_row(quantiles_));
    return row_bytes * std::min(abreast, 512.0) > limits.memory && kept < limits.memory / 8 &&
           digit_bits(abreast, limits) >= 8;
  }

  std::vector<NodePtr> lower(std::span<const NodePtr> /*alike*/, const Box& region,
                             Lowering& lowering) const override {
    if (!needs_own_pass(region, lowering.limits())) return {};
    const int bits = std::max(digit_bits(double(rows_abreast(region)), lowering.limits()),
                              std::min(digit_bits(1, lowering.limits()), 8));
    const auto search = std::make_shared<QuantileSearch>(quantiles_, operand().dtype(),
                                                         Dims{rows_in(region), length()}, bits);
    Dims shape = region.count;
    shape.back() = results_;
    const KeptStore store = lowering.make_store(dtype(), shape);
    for (int round = 0; round < search->rounds(); ++round) {
      const auto sink = round + 1 == search->rounds() ? store.sink : nullptr;
      lowering.add_pass(
          {fmt::format("narrow down quantiles of {} along {}", operand().shape(), axes()),
           operands(), rows_of(region),
           std::make_unique<QuantileJob>(search, round, axes(), operand().rank(), sink, results_)});
    }
    return {graph::slice(store.node, wanted_of_all(region))};
  }

  ConstBlock produce(Workspace& space, const Box& box) const override {
    Dims shape = box.count;
    shape.back() = results_;
    const Block all = space.allocate(dtype(), shape);
    const ConstBlock values = rows_along(space, space.produce(operand(), rows_of(box)), axes());
    quantiles_of_rows(quantiles_, values, dense_block(all.data, dtype(), {rows_in(box), results_}),
                      scratch_of(space));
    return part_of(all, wanted_of_all(box));
  }

 private:
  static Dims shape_of(const Node& operand, const Quantiles& quantiles, const Dims& axes) {
    Dims shape = pick(operand.shape(), other_axes(operand.rank(), axes));
    shape.push_back(std::ssize(quantiles.q));
    return shape;
  }

  static std::int64_t rows_in(const Box& box) { return product(box.count) / box.count.back(); }

  /// Where the box lies among all the quantiles of its rows.
  static Box wanted_of_all(const Box& box) {
    Box wanted = whole_box(box.count);
    wanted.set(box.rank() - 1, box.start.back(), box.count.back(), box.step.back());
    return wanted;
  }

  /// Those that lie side by side, as columns do.
  std::int64_t rows_abreast(const Box& box) const {
    std::int64_t rows = 1;
    for (int k = 0; k < kept_.size() && !axes().empty(); ++k) {
      if (kept_[k] > axes().back()) rows *= box.count[k];
    }
    return rows;
  }

  /// The most for which the counters of so many rows fit, and are fewer than their values.
  int digit_bits(double rows, const BlockLimits& limits) const {
    const double sets = 2 * double(results_);
    const double fitting = limits.memory / 2 / sizeof(std::int64_t) / rows / sets;
    const double values = double(std::min(length(), limits.elements)) / sets;
    return std::clamp(std::ilogb(std::max(std::min(fitting, values), 1.0)), 4, 16);
  }

  Quantiles quantiles_;
  Dims kept_;
  std::int64_t results_;
};

}  // namespace

NodePtr graph::quantiles(const NodePtr& operand, const Quantiles& quantiles, const Dims& axes) {
  return std::make_shared<QuantileNode>(operand, quantiles, axes);
}

}  // namespace nxa
