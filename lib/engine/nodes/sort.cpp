// Sorting along an axis. A row that fits a tile is sorted along the way, and a longer one in runs.
#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "engine/matrix.hpp"
#include "engine/nodes/sorted_runs.hpp"
#include "engine/overlap.hpp"
#include "engine/workspace.hpp"

namespace nxa {
namespace {

class SortNode final : public Node {
 public:
  struct How {
    int axis = 0;
    std::int64_t count = 0;  ///< Of each run, only the first stay.
    Ordering ordering;
    std::int64_t run = 0;  ///< If it is shorter than the axis, the elements are records.
  };

  SortNode(const NodePtr& operand, const How& how, std::shared_ptr<const Sorter> sorter)
      : Node(dtype_of(*operand, how, *sorter), shape_of(*operand, how), {operand}),
        how_(how),
        axis_(how.axis),
        length_(operand->shape()[axis_]),
        pitch_(std::min(how.count, how.run)),
        sorter_(std::move(sorter)) {
    follow_operands("sort", operand->dtype(), "there is no kernel for it");
  }

  std::string signature() const override {
    return fmt::format("sort {} {} {} {} {}", axis_, how_.count, how_.run, how_.ordering.descending,
                       how_.ordering.numbered);
  }

  NodePtr with_operands(std::vector<NodePtr> operands) const override {
    return std::make_shared<SortNode>(operands[0], how_, sorter_);
  }

  NodeTraits traits() const override { return {.takes_axes_whole = true}; }

  std::vector<Need> needs(const Box& box) const override {
    return {{0, runs_of(box, box.start[axis_] / pitch_, box.last(axis_) / pitch_ + 1)}};
  }

  std::vector<Need> typical_needs(const Box& box) const override {
    return {{0, runs_of(box, 0, 1), runs_in(box)}};
  }

  Cost cost(const Box& box) const override {
    const double rows = double(product(box.count)) / double(box.count[axis_]);
    const auto run = static_cast<double>(how_.run);
    const double sorted = is_short_prefix(pitch_, how_.run) ? 4 * double(pitch_) : run;
    const double copies = axis_ + 1 == rank() ? 0 : rows + std::min<double>(rows, band_rows);
    Cost cost = Node::cost(box);
    cost.add({.time = rows * (sorted * price::ordered + run * value_width() * price::compute_byte),
              .memory = (2 + copies) * sorted * record_width() + copies * run * value_width()},
             runs_in(box));
    return cost;
  }

  Grain grain(std::span<const Grain> operands) const override {
    Grain grain = operands[0];
    grain.size[axis_] = pitch_;
    grain.phase[axis_] = 0;
    return grain;
  }

  bool needs_own_pass(const Box& region, const BlockLimits& limits) const override {
    return run_for(region, limits) < length_;
  }

  std::vector<NodePtr> lower(std::span<const NodePtr> /*alike*/, const Box& region,
                             Lowering& lowering) const override {
    const How in_runs{axis_, region.last(axis_) + 1, how_.ordering,
                      run_for(region, lowering.limits())};
    if (in_runs.run >= length_) return {};
    Dims order = other_axes(rank(), {axis_});
    order.push_back(axis_);
    const NodePtr runs =
        graph::move(std::make_shared<SortNode>(operands()[0], in_runs, sorter_), Permute{order});
    Box domain{pick(region.start, order), pick(region.count, order), pick(region.step, order)};
    domain.set(rank() - 1, 0, runs->shape().back());
    const NodePtr merged = merge_runs(lowering, runs, domain, std::min(in_runs.count, in_runs.run),
                                      in_runs.count, sorter_, dtype());
    Dims back = all_axes(rank() - 1);
    back.insert(axis_, rank() - 1);
    Box wanted = whole_box(region.count);
    wanted.set(axis_, region.start[axis_], region.count[axis_], region.step[axis_]);
    return {graph::slice(graph::move(merged, Permute{back}), wanted)};
  }

  void fill(Workspace& space, const Box& box, const Block& to) const override {
    const auto fill_run = [&](std::int64_t run, const Box& part, const Block& place) {
      const ConstBlock values =
          rows_along(space, space.produce(operand(), runs_of(part, run, run + 1)), {axis_});
      const auto sort = [&](const Block& rows) {
        sorter_->sort_rows(values, run * how_.run, rows, how_.run == length_, scratch_of(space));
      };
      if (part.last(axis_) + 1 == part.count[axis_]) {
        return write_rows_along(space, place, {axis_}, sort);
      }
      Dims shape = part.count;
      shape[axis_] = part.last(axis_) + 1;
      const Block prefix = space.allocate(dtype(), shape);
      write_rows_along(space, prefix, {axis_}, sort);
      Box wanted = whole_box(part.count);
      wanted.set(axis_, part.start[axis_], part.count[axis_], part.step[axis_]);
      copy_block(part_of(prefix, wanted), place);
    };
    for_each_run(space, box, to, axis_, pitch_, fill_run);
  }

 private:
  static Dtype dtype_of(const Node& operand, const How& how, const Sorter& sorter) {
    if (how.run < operand.shape()[how.axis]) return sorter.record_dtype();
    return how.ordering.numbered ? Dtype::int64 : operand.dtype();
  }

  static Dims shape_of(const Node& operand, const How& how) {
    Dims shape = operand.shape();
    shape[how.axis] = kept_of_runs(shape[how.axis], how.run, how.count);
    return shape;
  }

  int value_width() const { return width_of(operand().dtype()); }
  int record_width() const { return width_of(sorter_->record_dtype()); }

  /// The operand's part beside `box`, from one run to below another.
  Box runs_of(Box box, std::int64_t first, std::int64_t past) const {
    box.set(axis_, first * how_.run, std::min(past * how_.run, length_) - first * how_.run);
    return box;
  }

  double runs_in(const Box& box) const {
    return double(
        std::min(ceil_div(box.last(axis_) - box.start[axis_] + 1, pitch_), box.count[axis_]));
  }

  /// The length of the runs in which the region's rows are best sorted.
  std::int64_t run_for(const Box& region, const BlockLimits& limits) const {
    const bool is_last = axis_ + 1 == rank();
    const int bytes = (is_last ? 1 : 3) * value_width() + (is_last ? 3 : 5) * record_width();
    const std::int64_t fitting = std::max<std::int64_t>(std::int64_t(limits.memory) / bytes, 2);
    const std::int64_t rows = product(region.count) / region.count[axis_];
    // Neighbouring columns are read together, so their runs are shorter.
    const Dims after(region.count.begin() + axis_ + 1, region.count.end());
    const std::int64_t abreast = std::min<std::int64_t>(product(after), 256);
    const std::int64_t wanted = region.last(axis_) + 1;
    std::int64_t run = fitting;
    if (const std::int64_t scanned = std::max(256 * wanted, (1 << 17) / abreast);
        2 * scanned < length_) {
      run = std::min(fitting, scanned);  // It stays in the cache, and leaves little to merge.
    } else if (length_ > fitting || (rows < 8 && length_ > 1 << 20)) {
      const std::int64_t for_all_cores = std::max<std::int64_t>(ceil_div(length_, 32), 1 << 16);
      run = std::min({fitting, for_all_cores, std::max<std::int64_t>(fitting / abreast, 1 << 12)});
    }
    return std::min(run, std::max<std::int64_t>(limits.elements, 2));
  }

  How how_;
  int axis_;
  std::int64_t length_;
  std::int64_t pitch_;  // From one run of the result to the next.
  std::shared_ptr<const Sorter> sorter_;
};

}  // namespace

NodePtr graph::sort(const NodePtr& operand, int axis, std::int64_t count,
                    const Ordering& ordering) {
  if (count == 0) {
    Box none = whole_box(operand->shape());
    none.count[axis] = 0;
    return cast(slice(operand, none), ordering.numbered ? Dtype::int64 : operand->dtype());
  }
  return std::make_shared<SortNode>(operand,
                                    SortNode::How{axis, count, ordering, operand->shape()[axis]},
                                    make_sorter(operand->dtype(), ordering));
}

}  // namespace nxa
