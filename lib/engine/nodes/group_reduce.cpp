#include "engine/nodes/group_reduce.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/fail.hpp"
#include "engine/lowering.hpp"
#include "engine/nodes/reduce.hpp"
#include "engine/workspace.hpp"

namespace nxa {
namespace {

using Series = Grouping::Series;

/// A pass keeps its results, which for smaller groups would be much of the input.
constexpr std::int64_t largest_group_along_the_way = 16;

/// Series of fewer bytes take less time to copy than to start on.
constexpr std::int64_t shortest_series_bytes = 4096;

Dims group_counts(const Node& operand, const Dims& axes, const std::vector<GroupedAxis>& grouped) {
  Dims shape = operand.shape();
  for (const auto& [axis, grouping] : grouped) shape[axis] = grouping.group_count();
  return pick(shape, other_axes(operand.rank(), axes));
}

/// `values` with `axis` cut into the runs of a series, and a new last axis along each run.
ConstBlock split_into_runs(ConstBlock values, int axis, const Series& series, std::int64_t origin) {
  values.data += (series.first - origin) * values.strides[axis] * width_of(values.dtype);
  values.shape.push_back(series.length);
  values.strides.push_back(values.strides[axis]);
  values.shape[axis] = series.runs;
  values.strides[axis] *= series.length;
  return values;
}

/// A copy of `values` in which the indices of axis 0 that share a group are neighbours. `series`
/// then describes that, with one run for each group.
ConstBlock sorted_by_group(Workspace& space, const ConstBlock& values, const GroupRows& rows,
                           std::vector<Series>& series) {
  const std::int64_t origin = series[0].first;
  std::vector<Series> sorted(rows.count(), {.runs = 1});
  for (Series& each : series) {
    const std::int64_t row = rows.row_of(each.group);
    for (std::int64_t run = 0; run < each.runs; ++run) {
      sorted[row + run].length += each.length;
      sorted[row + run].group = each.group + run;
    }
    each.group = row;
  }
  std::vector<std::int64_t> next;
  next.reserve(sorted.size());
  std::int64_t taken = 0;
  for (Series& each : sorted) {
    next.push_back(taken);
    each.first = origin + taken;
    taken += each.length;
  }
  Block order = space.allocate(Dtype::int64, {taken});
  auto* const indices = reinterpret_cast<std::int64_t*>(order.data);
  for (const auto& [first, length, runs, row] : series) {
    for (std::int64_t run = 0; run < runs; ++run) {
      std::int64_t* const to = indices + std::exchange(next[row + run], next[row + run] + length);
      std::iota(to, to + length, first - origin + run * length);
    }
  }
  order.shape = values.shape;
  order.strides = Dims::filled(values.rank(), 0);
  order.strides[0] = 1;
  const Block copy = space.allocate(values.dtype, values.shape);
  space.processor().gather(values, 0, 0, order, copy);
  std::erase_if(sorted, [](const Series& each) { return each.length == 0; });
  series = std::move(sorted);
  return copy;
}

}  // namespace

std::int64_t GroupRows::row_of(std::int64_t group) const {
  const auto past = [](const Range& range) { return range.groups.past; };
  const Range& range = *std::ranges::upper_bound(ranges, group, {}, past);
  return range.row + group - range.groups.first;
}

GroupReduceNode::GroupReduceNode(const NodePtr& operand, const Reduction& reduction,
                                 const Dims& axes, std::vector<GroupedAxis> grouped)
    : Node(reduce_result_dtype(reduction.op, operand->dtype()),
           group_counts(*operand, axes, grouped), {operand}),
      reduction_(reduction),
      reduced_axes_(axes),
      kept_axes_(other_axes(operand->rank(), axes)),
      grouped_(std::move(grouped)),
      row_order_(other_axes(rank(), {result_axis(grouped_[0])})),
      bytes_per_result_(accumulator()->bytes_per_result()) {
  row_order_.insert(0, result_axis(grouped_[0]));
  follow_operands("a reduction by groups", operand->dtype(), "there is no kernel for it");
}

std::unique_ptr<HostAccumulator> GroupReduceNode::accumulator() const {
  return make_accumulator(reduction_, operand().dtype());
}

int GroupReduceNode::result_axis(const GroupedAxis& grouped) const {
  return static_cast<int>(std::ranges::find(kept_axes_, grouped.axis) - kept_axes_.begin());
}

std::string GroupReduceNode::axes_signature() const {
  std::string text = fmt::format("{} along {}", operand().shape(), reduced_axes_);
  for (const auto& [axis, grouping] : grouped_) {
    text += fmt::format(", {} by {}", axis, grouping.signature());
  }
  return text;
}

std::string GroupReduceNode::signature() const {
  return fmt::format("reduce {} {}", signature_of(reduction_), axes_signature());
}

std::string GroupReduceNode::pass_key(const Box& region) const {
  return fmt::format("reduce {} {} {} {}", axes_signature(), region.start, region.count,
                     region.step);
}

NodePtr GroupReduceNode::with_operands(std::vector<NodePtr> operands) const {
  return std::make_shared<GroupReduceNode>(operands[0], reduction_, reduced_axes_, grouped_);
}

Box GroupReduceNode::hull_of(Box box) const {
  for (const GroupedAxis& each : grouped_) {
    const int axis = result_axis(each);
    if (each.grouping.is_sorted()) {
      box.set(axis, box.start[axis], box.last(axis) + 1 - box.start[axis]);
    } else {
      box.set(axis, 0, shape()[axis]);
    }
  }
  return box;
}

Box GroupReduceNode::within_hull(const Box& box) const {
  const Box hull = hull_of(box);
  Box part = whole_box(box.count);
  for (const GroupedAxis& each : grouped_) {
    const int axis = result_axis(each);
    part.set(axis, box.start[axis] - hull.start[axis], box.count[axis], box.step[axis]);
  }
  return part;
}

std::vector<Need> GroupReduceNode::needs(const Box& box) const {
  if (product(operand().shape()) == 0) return {};
  Box all = whole_box(operand().shape());
  for (int k = 0; k < rank(); ++k) {
    all.set(static_cast<int>(kept_axes_[k]), box.start[k], box.count[k], box.step[k]);
  }
  for (const auto& [axis, grouping] : grouped_) {
    const auto indices = grouping.indices_of({all.start[axis], all.last(axis) + 1});
    all.set(axis, indices.first, indices.size());
  }
  return {{0, all}};
}

Cost GroupReduceNode::adding_cost(const Dims& shape) const {
  const auto& [axis, grouping] = grouped_[0];
  const double series = double(shape[axis]) * grouping.series_per_index();
  const double bytes = double(product(shape)) * width_of(operand().dtype());
  const double sorting = series * shortest_series_bytes > bytes && !grouping.is_sorted()
                             ? bytes + double(shape[axis] * sizeof(std::int64_t))
                             : 0;
  return {.time = bytes * price::compute_byte + series * price::memory_run,
          .memory = sorting + 2 * series * sizeof(Series)};
}

Cost GroupReduceNode::cost(const Box& box) const {
  const Box hull = hull_of(box);
  Cost cost = Node::cost(hull);
  cost.memory += double(product(hull.count)) * double(bytes_per_result_);
  for (const Need& need : needs(box)) cost.add(adding_cost(need.box.count));
  return cost;
}

Grain GroupReduceNode::grain(std::span<const Grain> operands) const {
  Grain grain(rank());
  for (int k = 0; k < rank(); ++k) grain.coarsen(k, operands[0], static_cast<int>(kept_axes_[k]));
  for (const GroupedAxis& each : grouped_) {
    grain.follow(result_axis(each), operands[0], each.axis, 0, each.grouping.longest_run());
  }
  return grain;
}

bool GroupReduceNode::needs_own_pass(const Box& /*region*/, const BlockLimits& limits) const {
  if (product(operand().shape()) == 0) return false;
  std::int64_t largest = product(pick(operand().shape(), reduced_axes_));
  for (const GroupedAxis& each : grouped_) largest *= each.grouping.longest_run();
  return !grouped_[0].grouping.is_sorted() ||
         largest > std::min(largest_group_along_the_way, limits.elements);
}

std::vector<NodePtr> GroupReduceNode::lower(std::span<const NodePtr> alike, const Box& region,
                                            Lowering& lowering) const {
  if (product(operand().shape()) == 0) return {};
  std::vector<GroupOutput> outputs;
  std::vector<NodePtr> roots;
  std::vector<NodePtr> parts;
  for (const NodePtr& node : alike) {
    const KeptStore store = lowering.make_store(node->dtype(), hull_of(region).count);
    outputs.push_back({std::dynamic_pointer_cast<const GroupReduceNode>(node), store.sink});
    roots.push_back(node->operands()[0]);
    parts.push_back(graph::slice(store.node, within_hull(region)));
  }
  const double room = std::max(lowering.room(), lowering.limits().memory);
  lowering.add_pass({fmt::format("reduce {} by groups, to {}", operand().shape(), shape()), roots,
                     needs(region)[0].box, group_reduce_job(std::move(outputs), room)});
  return parts;
}

GroupRows GroupReduceNode::rows_of(const Box& box) const {
  Dims counts = box.count;
  for (const auto& [axis, grouping] : grouped_) {
    counts[axis] = grouping.group_at(box.last(axis)) + 1 - grouping.group_at(box.start[axis]);
  }
  GroupRows rows{.box = box, .shape = pick(pick(counts, kept_axes_), row_order_)};
  const auto& [axis, grouping] = grouped_[0];
  const std::vector<Series> series = grouping.series_in({box.start[axis], box.last(axis) + 1});
  std::vector<Grouping::Interval> met;
  if (grouping.is_sorted()) {
    met.push_back({series[0].group, series[0].group + counts[axis]});
  } else if (std::ssize(series) > grouping.group_count()) {
    met.push_back({0, grouping.group_count()});  // Not worth sorting out.
  } else {
    for (const Series& each : series) met.push_back({each.group, each.group + each.runs});
    std::ranges::sort(met, {}, &Grouping::Interval::first);
  }
  rows.shape[0] = 0;
  for (const auto& [first, past] : met) {
    if (rows.ranges.empty() || first > rows.ranges.back().groups.past) {
      rows.ranges.push_back({{first, first}, rows.count()});
    }
    GroupRows::Range& last = rows.ranges.back();
    last.groups.past = std::max(last.groups.past, past);
    rows.shape[0] = last.row + last.groups.size();
  }
  return rows;
}

void GroupReduceNode::add(Workspace& space, Accumulator& accumulator, const GroupRows& rows,
                          const ConstBlock& values, const Dims& first) const {
  Dims order = pick(kept_axes_, row_order_);
  Dims place = pick(first, order);
  for (const std::int64_t axis : reduced_axes_) order.push_back(axis);
  ConstBlock ordered = values.permuted(order);

  const auto& [axis, grouping] = grouped_[0];
  const std::int64_t origin = rows.box.start[axis] + first[axis];
  std::vector<Series> series = grouping.series_in({origin, origin + values.shape[axis]});
  if (std::ssize(series) > 2 * rows.count() &&
      std::ssize(series) * shortest_series_bytes > values.size() * width_of(values.dtype)) {
    ordered = sorted_by_group(space, ordered, rows, series);
  }
  for (const Series& each : series) {
    place[0] = rows.row_of(each.group);
    add_from(1, accumulator, rows, split_into_runs(ordered, 0, each, origin), place);
  }
}

void GroupReduceNode::add_from(std::size_t number, Accumulator& accumulator, const GroupRows& rows,
                               const ConstBlock& values, Dims first) const {
  if (number == grouped_.size()) {
    return accumulator.add(values, first, 0, Dims::filled(values.rank() - rank(), 0));
  }
  const auto& [axis, grouping] = grouped_[number];
  const auto own =
      int(std::ranges::find(row_order_, result_axis(grouped_[number])) - row_order_.begin());
  const std::int64_t origin = rows.box.start[axis] + first[own];
  for (const Series& each : grouping.series_in({origin, origin + values.shape[own]})) {
    first[own] = each.group - grouping.group_at(rows.box.start[axis]);
    add_from(number + 1, accumulator, rows, split_into_runs(values, own, each, origin), first);
  }
}

Block GroupReduceNode::finish(Workspace& space, const Accumulator& accumulator,
                              const Dims& shape) const {
  Block results = space.allocate(dtype(), shape);
  accumulator.finish(results.data);
  for (int k = 0; k < rank(); ++k) results.shape[row_order_[k]] = shape[k];
  results.strides = dense_strides(results.shape, row_order_);
  return results;
}

ConstBlock GroupReduceNode::produce(Workspace& space, const Box& box) const {
  Accumulator& states = space.state(this, [&] { return accumulator(); });
  const Dims shape = pick(hull_of(box).count, row_order_);
  states.reset(shape);
  for (const Need& need : needs(box)) {
    add(space, states, rows_of(need.box), space.produce(operand(), need.box),
        Dims::filled(operand().rank(), 0));
  }
  const Box part = within_hull(box);
  Block results = finish(space, states, shape).part(part.start, part.count);
  for (int axis = 0; axis < rank(); ++axis) results.strides[axis] *= part.step[axis];
  return results;
}

NodePtr graph::reduce_groups(const NodePtr& operand, const Reduction& reduction, const Dims& axes,
                             const std::vector<GroupedAxis>& grouped) {
  return std::make_shared<GroupReduceNode>(operand, reduction, axes, grouped);
}

}  // namespace nxa
