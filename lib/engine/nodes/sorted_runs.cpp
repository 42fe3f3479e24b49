#include "engine/nodes/sorted_runs.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "engine/overlap.hpp"
#include "team/team.hpp"

namespace nxa {
namespace {

/// How the stored runs of one level lie, and are merged.
struct RunLevel {
  Dims shape;
  std::int64_t pitch = 0;
  std::int64_t mark_step = 0;
  std::int64_t fan_in = 0;  ///< The runs that become one.
  std::int64_t count = 0;   ///< The most that is kept of that one.

  [[nodiscard]] std::int64_t rows() const { return product(shape) / shape.back(); }
  [[nodiscard]] std::int64_t runs() const { return ceil_div(shape.back(), pitch); }
  [[nodiscard]] std::int64_t merged_pitch() const { return std::min(count, fan_in * pitch); }

  [[nodiscard]] std::int64_t length_of(std::int64_t run) const {
    return std::min(pitch, shape.back() - run * pitch);
  }

  [[nodiscard]] Dims merged_shape() const {
    Dims merged = shape;
    merged.back() = kept_of_runs(shape.back(), fan_in * pitch, count);
    return merged;
  }
};

/// Calls `visit(row, index)` for each row of the box: its number in `shape`, and its start within
/// the box.
template <class Visit>
void for_each_row_of(const Box& box, const Dims& shape, Visit visit) {
  Dims rows = box.count;
  rows.back() = 1;
  const Dims strides = c_strides(shape);
  for_each_index(rows, [&](const Dims& index) {
    visit(dot(box.part(index, Dims::filled(box.rank(), 1)).start, strides) / shape.back(), index);
  });
}

class Marks {
 public:
  Marks(const RunLevel& level, std::shared_ptr<const Sorter> sorter)
      : level_(level),
        sorter_(std::move(sorter)),
        width_(width_of(sorter_->record_dtype())),
        per_run_(ceil_div(level.pitch, level.mark_step)),
        per_row_((level.runs() - 1) * per_run_ + count_in(level.runs() - 1)) {}

  [[nodiscard]] const RunLevel& level() const { return level_; }
  [[nodiscard]] const Sorter& sorter() const { return *sorter_; }

  /// Copies those in the first row of `records`, which is a part of `row` from `first` on.
  void note(std::int64_t row, std::int64_t first, const ConstBlock& records) {
    allocate();
    const std::int64_t past = first + records.shape.back();
    for (std::int64_t run = first / level_.pitch; run * level_.pitch < past; ++run) {
      const std::int64_t start = run * level_.pitch;
      std::int64_t mark = ceil_div(std::max<std::int64_t>(first - start, 0), level_.mark_step);
      for (; mark < count_in(run) && start + mark * level_.mark_step < past; ++mark) {
        const std::int64_t at = (start + mark * level_.mark_step - first) * records.strides.back();
        std::memcpy(&by_run_[offset_of(row, run) + mark * width_], records.data + at * width_,
                    width_);
      }
    }
  }

  void unite(Team& team) {
    allocate();
    team.overlay("the marks of sorted runs", by_run_);
  }

  /// For each run that goes into the merged run `number`: how many of its marks are among the first
  /// `rank` of theirs. Of equal marks, those of earlier runs come first.
  [[nodiscard]] std::vector<std::int64_t> shares_of_first(std::int64_t row, std::int64_t number,
                                                          std::int64_t rank) {
    std::call_once(were_merged_, [&] { merge(); });
    const std::int64_t first = number * level_.fan_in;
    std::vector<std::int64_t> shares(std::min(level_.fan_in, level_.runs() - first));
    const bool takes_all = rank >= count_from(first);
    const std::byte* pivot = &merged_[offset_of(row, first) + (takes_all ? 0 : rank) * width_];
    const std::byte* all = &merged_[offset_of(row, first)];
    std::int64_t equals = rank - sorter_->places_of(pivot, all, count_from(first)).first;
    for (std::int64_t k = 0; k < std::ssize(shares); ++k) {
      const std::int64_t count = count_in(first + k);
      const auto [below, past] =
          sorter_->places_of(pivot, &by_run_[offset_of(row, first + k)], count);
      const std::int64_t taken = std::min(equals, past - below);
      shares[k] = takes_all ? count : below + taken;
      equals -= taken;
    }
    return shares;
  }

 private:
  void allocate() {
    std::call_once(allocated_, [&] { by_run_.resize(level_.rows() * per_row_ * width_); });
  }

  [[nodiscard]] std::int64_t count_in(std::int64_t run) const {
    return ceil_div(level_.length_of(run), level_.mark_step);
  }

  /// In the runs that are merged with `first`, which is the first of them.
  [[nodiscard]] std::int64_t count_from(std::int64_t first) const {
    return std::min(level_.fan_in * per_run_, per_row_ - first * per_run_);
  }

  [[nodiscard]] std::int64_t offset_of(std::int64_t row, std::int64_t run) const {
    return (row * per_row_ + run * per_run_) * width_;
  }

  void merge() {
    merged_ = by_run_;
    for (std::int64_t row = 0; row < level_.rows(); ++row) {
      for (std::int64_t run = 0; run < level_.runs(); run += level_.fan_in) {
        sorter_->sort(&merged_[offset_of(row, run)], count_from(run));
      }
    }
  }

  RunLevel level_;
  std::shared_ptr<const Sorter> sorter_;
  int width_;
  std::int64_t per_run_;
  std::int64_t per_row_;
  std::once_flag allocated_;
  std::once_flag were_merged_;
  std::vector<std::byte> by_run_;
  std::vector<std::byte> merged_;  // Sorted within each set of runs that become one.
};

/// Its operand, whose marks it notes as they go by. It is the root of a pass over `domain`.
class MarkingNode final : public Node {
 public:
  MarkingNode(const NodePtr& runs, Box domain, std::shared_ptr<Marks> marks)
      : Node(runs->dtype(), runs->shape(), {runs}),
        domain_(std::move(domain)),
        marks_(std::move(marks)) {}

  std::string signature() const override {
    return fmt::format("marking {}", static_cast<const void*>(marks_.get()));
  }

  NodePtr with_operands(std::vector<NodePtr> operands) const override {
    return std::make_shared<MarkingNode>(operands[0], domain_, marks_);
  }

  Cost cost(const Box& /*box*/) const override { return {.time = price::call}; }

  void fill(Workspace& space, const Box& box, const Block& to) const override {
    space.fill(operand(), box, to);
    const Box part = overlap_of(box, domain_).value().in_second;
    for_each_row_of(part, domain_.count, [&](std::int64_t row, const Dims& index) {
      marks_->note(row, part.start.back(), to.part(index, part.count));
    });
  }

 private:
  Box domain_;
  std::shared_ptr<Marks> marks_;
};

/// The next level's runs, from a store of runs. They are results if there is a dtype for those.
class MergedRunsNode final : public Node {
 public:
  MergedRunsNode(const NodePtr& store, std::shared_ptr<Marks> marks, std::optional<Dtype> result)
      : Node(result.value_or(store->dtype()), marks->level().merged_shape(), {store}),
        marks_(std::move(marks)),
        level_(marks_->level()),
        result_(result),
        axis_(rank() - 1) {}

  std::string signature() const override {
    return fmt::format("merged runs {}", static_cast<const void*>(marks_.get()));
  }

  NodePtr with_operands(std::vector<NodePtr> operands) const override {
    return std::make_shared<MergedRunsNode>(operands[0], marks_, result_);
  }

  std::vector<Need> needs(const Box& box) const override {
    Box rows = box;
    rows.set(axis_, 0, level_.shape.back());
    return {{0, rows}};
  }

  std::vector<Need> typical_needs(const Box& box) const override {
    Box part = box.part(Dims::filled(rank(), 0), Dims::filled(rank(), 1));
    part.set(axis_, 0, ceil_div(gathered_for(box), level_.fan_in));
    return {{0, part, stretches_in(box) * double(level_.fan_in)}};
  }

  Cost cost(const Box& box) const override {
    const auto gathered = static_cast<double>(gathered_for(box));
    Cost cost = Node::cost(box);
    cost.add({.time = gathered * price::ordered + double(level_.fan_in) * price::call,
              .memory = gathered * width_of(operand().dtype())},
             stretches_in(box));
    return cost;
  }

  Grain grain(std::span<const Grain> /*operands*/) const override { return Grain(rank()); }

  void fill(Workspace& space, const Box& box, const Block& to) const override {
    const auto fill_run = [&](std::int64_t number, const Box& part, const Block& place) {
      Dims row_shape = Dims::filled(rank(), 1);
      row_shape.back() = part.count.back();
      for_each_row_of(part, level_.shape, [&](std::int64_t row, const Dims& index) {
        const Workspace::Scope scope(space);
        fill_row(space, row, number, part.part(index, row_shape), place.part(index, row_shape));
      });
    };
    for_each_run(space, box, to, axis_, level_.merged_pitch(), fill_run);
  }

 private:
  std::int64_t span_of(const Box& box) const { return box.last(axis_) - box.start[axis_] + 1; }

  /// The parts of merged runs that it takes in.
  double stretches_in(const Box& box) const {
    return double(product(box.count)) / double(box.count[axis_]) *
           double(std::min(ceil_div(span_of(box), level_.merged_pitch()), box.count[axis_]));
  }

  /// The most records that are read for one of them.
  std::int64_t gathered_for(const Box& box) const {
    const std::int64_t slack = 2 * (level_.fan_in + 1) * level_.mark_step;
    const std::int64_t most = std::min(level_.fan_in * level_.pitch, level_.shape.back());
    return std::min(std::min(span_of(box), level_.merged_pitch()) + slack, most);
  }

  /// Mark `k` of the merged marks has at most `k` steps of records before it, and at least
  /// `k - fan_in`. So a run's records before its last mark below one rank, and from its first mark
  /// past another, cannot be in the box.
  void fill_row(Workspace& space, std::int64_t row, std::int64_t number, const Box& box,
                const Block& to) const {
    const std::int64_t step = level_.mark_step;
    const std::int64_t past = ceil_div(box.last(axis_) + 1, step) + level_.fan_in;
    const auto before = marks_->shares_of_first(row, number, box.start[axis_] / step);
    const auto within = marks_->shares_of_first(row, number, past);
    const Dtype record = operand().dtype();
    std::byte* records = space.allocate(gathered_for(box) * width_of(record));
    std::int64_t skipped = 0;
    std::int64_t gathered = 0;
    for (std::int64_t k = 0; k < std::ssize(before); ++k) {
      const std::int64_t run = number * level_.fan_in + k;
      const std::int64_t first = std::max<std::int64_t>(before[k] - 1, 0) * step;
      const std::int64_t count = std::min(within[k] * step, level_.length_of(run)) - first;
      if (count == 0) continue;
      Box part = box;
      part.set(axis_, run * level_.pitch + first, count);
      const Workspace::Scope scope(space);
      space.fill(operand(), part,
                 dense_block(records + gathered * width_of(record), record, part.count));
      skipped += first;
      gathered += count;
    }
    marks_->sorter().sort(records, gathered);
    std::byte* wanted = records + (box.start[axis_] - skipped) * width_of(record);
    if (result_) marks_->sorter().finish(wanted, span_of(box), wanted);
    copy_block({wanted, dtype(), box.count, box.step}, to);
  }

  std::shared_ptr<Marks> marks_;
  const RunLevel& level_;
  std::optional<Dtype> result_;
  int axis_;
};

/// Marks are as close as their memory allows, and runs as many as leave a task's slack small.
RunLevel level_for(const Dims& shape, std::int64_t pitch, std::int64_t count, int width,
                   const BlockLimits& limits) {
  const double most_marks = std::max(limits.memory / 4, 0x1p22) / (2 * width);
  const std::int64_t tile = std::min(std::int64_t(limits.memory) / (3 * width), limits.elements);
  const auto spaced = std::int64_t(double(product(shape)) / most_marks) + 1;
  const std::int64_t step = std::min(std::max(spaced, std::min<std::int64_t>(tile, 128)), pitch);
  const std::int64_t most_runs = std::clamp<std::int64_t>(tile / (8 * step), 2, 1024);
  return {shape, pitch, step, std::min(most_runs, ceil_div(shape.back(), pitch)), count};
}

}  // namespace

NodePtr merge_runs(Lowering& lowering, const NodePtr& runs, const Box& domain, std::int64_t pitch,
                   std::int64_t count, const std::shared_ptr<const Sorter>& sorter, Dtype result) {
  const RunLevel level =
      level_for(domain.count, pitch, count, width_of(runs->dtype()), lowering.limits());
  const auto marks = std::make_shared<Marks>(level, sorter);
  const KeptStore store = lowering.make_store(runs->dtype(), domain.count);
  lowering.add_pass({fmt::format("sort into runs of {}", pitch),
                     {std::make_shared<MarkingNode>(runs, domain, marks)},
                     domain,
                     copy_job(runs->dtype(), store.sink, std::bind_front(&Marks::unite, marks))});
  if (level.fan_in == level.runs())
    return std::make_shared<MergedRunsNode>(store.node, marks, result);
  const NodePtr merged = std::make_shared<MergedRunsNode>(store.node, marks, std::nullopt);
  return merge_runs(lowering, merged, whole_box(merged->shape()), level.merged_pitch(), count,
                    sorter, result);
}

void for_each_run(
    Workspace& space, const Box& box, const Block& to, int axis, std::int64_t pitch,
    const std::function<void(std::int64_t run, const Box& part, const Block& place)>& visit) {
  for (Dims done = Dims::filled(box.rank(), 0); done[axis] < box.count[axis];) {
    const std::int64_t step = box.step[axis];
    const std::int64_t start = box.start[axis] + done[axis] * step;
    Box part = box;
    part.set(axis, start % pitch,
             std::min(ceil_div(pitch - start % pitch, step), box.count[axis] - done[axis]), step);
    const Workspace::Scope scope(space);
    visit(start / pitch, part, to.part(done, part.count));
    done[axis] += part.count[axis];
  }
}

}  // namespace nxa
