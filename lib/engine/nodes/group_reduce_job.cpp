#include <algorithm>
#include <limits>
#include <utility>

#include "base/cargo.hpp"
#include "engine/nodes/group_reduce.hpp"

namespace nxa {
namespace {

/// One for each output.
using GroupStates = std::vector<std::unique_ptr<HostAccumulator>>;

void reset_all(const GroupStates& states, const Dims& shape) {
  for (const auto& accumulator : states) accumulator->reset(shape);
}

/// `count` rows of `length` results.
void merge_rows(const GroupStates& from, std::int64_t from_row, const GroupStates& to,
                std::int64_t to_row, std::int64_t count, std::int64_t length) {
  for (std::size_t i = 0; i < to.size(); ++i) {
    to[i]->merge_part(*from[i], from_row * length, to_row * length, count * length);
  }
}

/// Each task reduces its block to the groups that it meets. What it cannot complete is merged in
/// the order of the tasks, so the bits do not depend on which thread ends first. Of sorted groups
/// only one block's are under way at a time, and of others all.
class GroupReduceJob final : public Job {
 public:
  GroupReduceJob(std::vector<GroupOutput> outputs, double room)
      : outputs_(std::move(outputs)),
        node_(*outputs_[0].node),
        axis_(node_.grouped()[0].axis),
        grouping_(node_.grouped()[0].grouping),
        under_way_(make_states()) {
    for (const GroupOutput& output : outputs_) {
      bytes_per_result_ += double(output.node->bytes_per_result());
    }
    room_ = std::max(room, bytes_per_result_ * double(grouping_.group_count()));
  }

  /// Blocks cut the runs of the first grouped axis alone.
  SinkTraits constraints() const override {
    if (node_.grouped().size() == 1) return {};
    Dims unit = Dims::filled(node_.operand().rank(), 1);
    for (const auto& [axis, grouping] : node_.grouped()) {
      if (axis != axis_) unit[axis] = grouping.longest_run();
    }
    return {.chunks = unit};
  }

  Dims task_order(int rank) const override {
    Dims merged = carried_axes();
    if (!grouping_.is_sorted()) std::ranges::sort(merged);
    Dims order = other_axes(rank, merged);
    for (const std::int64_t axis : merged) order.push_back(axis);
    return order;
  }

  Cost block_cost(const Dims& domain, const Dims& block) const override {
    if (!grouping_.is_sorted() && double(shared_bytes(block)) > room_) {
      return {.memory = std::numeric_limits<double>::infinity()};
    }
    const Dims results = results_of(block);
    const double state = bytes_per_result_ * double(product(results));
    Cost cost{.time = 2 * state * price::state_byte,
              .memory = state + node_.adding_cost(along_groups(block)).memory};
    const Dims all = results_of(domain);
    const double share = double(product(all)) / double(product(results)) * double(product(block)) /
                         double(product(domain));
    for (const GroupOutput& output : outputs_) {
      const Dtype dtype = output.node->dtype();
      const Cost write = write_cost(output.sink->traits(), dtype, all, results);
      cost.add({.time = write.time * std::min(share, 1.0),
                .memory = write.memory + double(product(results) * width_of(dtype))});
    }
    return cost;
  }

  std::int64_t shared_bytes(const Dims& block) const override {
    Dims spanned = block;
    if (!grouping_.is_sorted()) spanned[axis_] = grouping_.extent();
    return std::int64_t(std::min(state_bytes(spanned), 0x1p60));
  }

  double tile_time(const Dims& /*block*/, const Dims& tile) const override {
    const Cost adding = node_.adding_cost(tile);
    return state_bytes(tile) * price::state_byte + adding.memory * price::uncached_byte;
  }

  void run(const Task& task) override {
    GroupStates& own =
        task.space.state(this, [&] { return std::make_unique<GroupStates>(make_states()); });
    const GroupRows rows = node_.rows_of(task.domain.part(task.block.start, task.block.count));
    reset_all(own, rows.shape);
    task.for_each_tile([&](const Box& box, const Dims& first) {
      for (std::size_t i = 0; i < own.size(); ++i) {
        node_.add(task.space, *own[i], rows, task.space.produce(*task.roots[i], box), first);
      }
    });
    if (grouping_.is_sorted()) {
      settle_sorted(task, rows, own);
    } else {
      settle_unsorted(task, rows, own);
    }
  }

  Dims carried_axes() const override {
    Dims axes = node_.reduced_axes();
    axes.insert(0, axis_);
    return axes;
  }

  void carry(Cargo& cargo) override {
    for (const auto& state : under_way_) state->carry(cargo);
    cargo(last_row_);
  }

  void unite(Team& team) override {
    for (const GroupOutput& output : outputs_) output.sink->unite(team);
  }

 private:
  GroupStates make_states() const {
    GroupStates states;
    for (const GroupOutput& output : outputs_) states.push_back(output.node->accumulator());
    return states;
  }

  /// One line of `part` along the first grouped axis.
  Dims along_groups(const Dims& part) const {
    Dims line = Dims::filled(part.size(), 1);
    line[axis_] = part[axis_];
    return line;
  }

  /// The most that a part of the operand of this shape adds to.
  Dims results_of(Dims part) const {
    for (const auto& [axis, grouping] : node_.grouped()) {
      part[axis] = axis == axis_ ? grouping.most_groups_in(part[axis])
                                 : ceil_div(part[axis], grouping.longest_run());
    }
    return pick(part, node_.kept_axes());
  }

  double state_bytes(const Dims& part) const {
    return bytes_per_result_ * double(product(results_of(part)));
  }

  void settle_sorted(const Task& task, const GroupRows& rows, GroupStates& own) {
    const auto [is_first, is_last] = task.ends_along(node_.reduced_axes());
    const Grouping::Interval groups = rows.ranges[0].groups;
    const Grouping::Interval indices = grouping_.indices_of(groups);
    const bool resumes = indices.first < rows.box.start[axis_];
    const bool goes_on = indices.past > rows.box.last(axis_) + 1;
    const std::int64_t complete = is_last ? rows.count() - int{goes_on} : 0;

    if (!is_first || resumes || complete < rows.count()) task.carry_turn.enter();
    if (!is_first) {
      merge_rows(under_way_, 0, own, 0, rows.count(), rows.length());
    } else if (resumes) {
      merge_rows(under_way_, last_row_, own, 0, 1, rows.length());
    }
    if (complete == 0) {
      own.swap(under_way_);
      last_row_ = rows.count() - 1;
    } else if (goes_on) {
      reset_all(under_way_, {rows.length()});
      merge_rows(own, complete, under_way_, 0, 1, rows.length());
      last_row_ = 0;
    }
    task.carry_turn.leave();
    if (complete > 0) write(task, own, rows.shape, {groups.first, groups.first + complete});
  }

  void settle_unsorted(const Task& task, const GroupRows& rows, const GroupStates& own) {
    const auto [is_first, is_last] = task.ends_along(carried_axes());
    const std::int64_t count = grouping_.group_count();
    if (is_first && is_last) return write(task, own, rows.shape, {0, count});

    task.carry_turn.enter();
    if (is_first) reset_all(under_way_, {count, rows.length()});
    for (const auto& [groups, row] : rows.ranges) {
      merge_rows(own, row, under_way_, groups.first, groups.size(), rows.length());
    }
    // A few rows at a time, as the task has no memory for more.
    Dims shape = rows.shape;
    for (std::int64_t first = 0; is_last && first < count; first += rows.count()) {
      shape[0] = std::min(rows.count(), count - first);
      reset_all(own, shape);
      merge_rows(under_way_, first, own, 0, shape[0], rows.length());
      write(task, own, shape, {first, first + shape[0]});
    }
    task.carry_turn.leave();
  }

  /// `groups` are the first rows of `states`, which have `shape`.
  void write(const Task& task, const GroupStates& states, const Dims& shape,
             Grouping::Interval groups) const {
    Dims start = task.block.start;
    for (const auto& [axis, grouping] : node_.grouped()) start[axis] /= grouping.longest_run();
    start[axis_] =
        groups.first - (grouping_.is_sorted() ? grouping_.group_at(task.domain.start[axis_]) : 0);
    for (std::size_t i = 0; i < states.size(); ++i) {
      const Workspace::Scope scope(task.space);
      Block results = outputs_[i].node->finish(task.space, *states[i], shape);
      results.shape[node_.row_order()[0]] = groups.size();
      Box box = whole_box(results.shape);
      box.start = pick(start, node_.kept_axes());
      task.deliver(*outputs_[i].sink, box, results.dtype,
                   [&](const Block& to) { task.space.processor().copy(results, to); });
    }
  }

  std::vector<GroupOutput> outputs_;
  const GroupReduceNode& node_;
  int axis_;  // The first grouped one.
  const Grouping& grouping_;
  double bytes_per_result_ = 0;
  double room_ = 0;
  GroupStates under_way_;
  std::int64_t last_row_ = 0;  // Of those, if the groups are sorted.
};

}  // namespace

std::unique_ptr<Job> group_reduce_job(std::vector<GroupOutput> outputs, double room) {
  return std::make_unique<GroupReduceJob>(std::move(outputs), room);
}

}  // namespace nxa
