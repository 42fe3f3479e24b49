#include "engine/nodes/gather.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/fail.hpp"
#include "device/kernels.hpp"
#include "engine/device/crossing.hpp"
#include "engine/nodes/swept_gather.hpp"
#include "engine/runs.hpp"
#include "engine/workspace.hpp"

namespace nxa {
namespace {

constexpr std::int64_t slab_bytes = 256 << 10;

Dims gathered_shape(const Node& operand, const Node& indices, int axis) {
  if (indices.rank() == operand.rank()) return indices.shape();
  Dims shape = operand.shape();
  shape[axis] = indices.shape()[0];
  return shape;
}

}  // namespace

GatherNode::GatherNode(const NodePtr& operand, const NodePtr& indices, const IndexedAxis& along)
    : Node(operand->dtype(), gathered_shape(*operand, *indices, along.axis), {operand, indices}),
      along_(along),
      axis_first_(other_axes(rank(), {along.axis})) {
  axis_first_.insert(0, along.axis);
  follow_operands();
  const Source* source = operand->source().get();
  in_memory_ = source != nullptr && operand->site() == site() && source->traits().in_memory;
}

std::string GatherNode::signature() const { return fmt::format("gather {}", along_.axis); }

NodePtr GatherNode::with_operands(std::vector<NodePtr> operands) const {
  return std::make_shared<GatherNode>(operands[0], operands[1], along_);
}

Box GatherNode::index_box(const Box& box) const {
  if (!shares_indices()) return box;
  return {{box.start[along_.axis]}, {box.count[along_.axis]}, {box.step[along_.axis]}};
}

Box GatherNode::operand_box(Box box, IndexRange range) const {
  box.set(along_.axis, range.lo, range.hi - range.lo);
  return box;
}

std::int64_t GatherNode::slab_length(const Box& box, std::int64_t reach) const {
  if (in_memory_) return 0;
  const std::int64_t rows = box.count[along_.axis];
  const std::int64_t fitting = std::max<std::int64_t>(slab_bytes / (bytes_of(box) / rows), 1);
  const std::int64_t pitch = c_strides(operand().shape())[along_.axis] * width_of(dtype());
  const std::int64_t near = std::clamp<std::int64_t>(longest_gap_bytes / pitch, 1, fitting);
  // A copy to a device costs more than reading the whole slab.
  const bool dense = !site().is_host() || product(index_box(box).count) >= reach / near / 2;
  if (dense && reach <= std::max(fitting, 4 * rows)) return 0;
  return static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(dense ? fitting : near));
}

std::vector<Need> GatherNode::needs(const Box& box) const {
  return {{0, operand_box(box, {0, along_.extent})}, {1, index_box(box)}};
}

/// As if the indices were spread evenly.
std::vector<Need> GatherNode::typical_needs(const Box& box) const {
  std::vector<Need> all = needs(box);
  const std::int64_t entries = product(all[1].box.count);
  if (in_memory_) {
    all[0].box = operand_box(box, {0, std::min(along_.extent, box.count[along_.axis])});
  } else if (const std::int64_t slab = slab_length(box, along_.extent); slab > 0) {
    const std::int64_t slabs = ceil_div(along_.extent, slab);
    all[0].box = operand_box(box, {0, entries > slabs ? std::min(slab, along_.extent) : 1});
    all[0].times = static_cast<double>(std::min(entries, slabs));
  }
  return all;
}

Cost GatherNode::cost(const Box& box) const {
  const auto entries = static_cast<double>(product(index_box(box).count));
  Cost cost = Node::cost(box);
  cost.add({.time = entries * price::index, .memory = entries * sizeof(std::int64_t)});
  if (slab_length(box, along_.extent) > 0) {
    cost.add({.time = entries * price::sorted_index, .memory = entries * sorting_bytes});
  }
  return cost;
}

Grain GatherNode::grain(std::span<const Grain> operands) const {
  Grain grain = operands[0];
  grain.size[along_.axis] = 1;
  grain.phase[along_.axis] = 0;
  for (int axis = 0; axis < operand(1).rank(); ++axis) {
    grain.coarsen(shares_indices() ? along_.axis : axis, operands[1], axis);
  }
  return grain;
}

bool GatherNode::needs_own_pass(const Box& region, const BlockLimits& limits) const {
  return !in_memory_ && sweeping_pays(*this, region, limits);
}

std::vector<NodePtr> GatherNode::lower(std::span<const NodePtr> /*alike*/, const Box& region,
                                       Lowering& lowering) const {
  if (!needs_own_pass(region, lowering.limits())) return {};
  return {swept_gather(*this, region, lowering)};
}

void GatherNode::fill(Workspace& space, const Box& box, const Block& to) const {
  const Box chosen = index_box(box);
  Block indices = indices_on_host(space, operand(1), chosen);
  const IndexRange range = resolve_indices(indices, along_);
  const std::int64_t slab = slab_length(box, range.hi - range.lo);
  if (slab > 0) {
    const ConstBlock ordered = shares_indices() ? indices : space.on(Device(), [&] {
      return space.densify(indices.permuted(axis_first_));
    });
    const std::span values(reinterpret_cast<const std::int64_t*>(ordered.data), ordered.size());
    space.write_densely(to.permuted(axis_first_), [&](const Block& dense) {
      fill_from_slabs(space, box, values, slab, dense.data);
    });
    return;
  }
  if (shares_indices()) {
    indices.shape = box.count;
    indices.strides = Dims::filled(rank(), 0);
    indices.strides[along_.axis] = 1;
  }
  const ConstBlock from = space.produce(operand(), operand_box(box, range));
  space.processor().gather(from, along_.axis, range.lo, bring(space, indices, Device()), to);
}

void GatherNode::fill_from_slabs(Workspace& space, const Box& box,
                                 std::span<const std::int64_t> indices, std::int64_t slab,
                                 std::byte* to) const {
  // An index picks one of a row's `lanes` items: the whole row, or else one element.
  const std::int64_t lanes = std::ssize(indices) / box.count[along_.axis];
  const std::int64_t item = bytes_of(box) / std::ssize(indices);
  const int shift = std::countr_zero(static_cast<std::uint64_t>(slab));
  const std::span<const Entry> entries =
      space.on(Device(), [&] { return sorted_entries(space, indices, shift); });
  const ConstBlock list = bring(
      space, dense_block(std::as_bytes(entries).data(), Dtype::int64, {std::ssize(entries), 2}),
      Device());
  for (auto first = entries.begin(), end = first; first != entries.end(); first = end) {
    IndexRange range{first->index, first->index + 1};
    for (; end != entries.end() && end->index >> shift == first->index >> shift; ++end) {
      range = {std::min(range.lo, end->index), std::max(range.hi, end->index + 1)};
    }
    const Workspace::Scope scope(space);
    const Box part = operand_box(box, range);
    const bool direct = lanes == 1 && end - first == 1;
    std::byte* rows = direct ? to + first->number * item : space.allocate(bytes_of(part));
    space.fill(operand(), part,
               {rows, dtype(), part.count, dense_strides(part.count, axis_first_)});
    if (direct) continue;
    if (!site().is_host()) {
      const Dims shape{range.hi - range.lo, lanes, item / width_of(dtype())};
      device::gather_entries(site().driver(), dense_block(rows, dtype(), shape), range.lo,
                             list.part({first - entries.begin(), 0}, {end - first, 2}), to);
      continue;
    }
    for (const Entry& entry : std::span(first, end)) {
      const std::int64_t lane = lanes == 1 ? 0 : entry.number % lanes;
      const std::byte* from = rows + ((entry.index - range.lo) * lanes + lane) * item;
      std::memcpy(to + entry.number * item, from, item);
    }
  }
}

Block indices_on_host(Workspace& space, const Node& indices, const Box& box) {
  return space.on(Device(), [&] {
    Block block = space.allocate(indices.dtype(), box.count);
    space.fill(indices, box, block);
    return block;
  });
}

NodePtr graph::gather(const NodePtr& operand, const NodePtr& indices, const IndexedAxis& along) {
  return std::make_shared<GatherNode>(operand, indices, along);
}

}  // namespace nxa
