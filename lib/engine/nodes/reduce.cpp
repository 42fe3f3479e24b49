#include "engine/nodes/reduce.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "device/kernels.hpp"
#include "engine/lowering.hpp"
#include "engine/nodes/jobs.hpp"
#include "engine/nodes/matmul.hpp"
#include "engine/nodes/resumed_scan.hpp"
#include "engine/overlap.hpp"
#include "engine/workspace.hpp"
#include "kernels/scan.hpp"

namespace nxa {

std::string signature_of(const Reduction& reduction) {
  return fmt::format("{} {} {} {}", int(reduction.op), reduction.skip_nan, reduction.ddof,
                     reduction.weighted);
}

void AlongAxesNode::follow_operands_unless_declined(std::string_view prefix, ReduceOp op) {
  if (device().is_host()) return;
  const Dtype from = operand().dtype();
  follow_operands(fmt::format("{}{}", prefix, device::name_of(op)), from,
                  device::obstacle_to_reduction(device().driver().properties(), op, from));
}

bool AlongAxesNode::needs_own_pass(const Box& /*region*/, const BlockLimits& limits) const {
  if (is_partial_products(operand())) return true;
  // Whole rows are read in long runs, but whole columns only when they are short.
  return length() > std::min<std::int64_t>(are_rows() ? 1 << 15 : 64, limits.elements);
}

Box AlongAxesNode::rows_of(const Box& box) const {
  Box rows = whole_box(operand().shape());
  const Dims kept = other_axes(operand().rank(), axes_);
  for (int k = 0; k < kept.size(); ++k) {
    rows.set(static_cast<int>(kept[k]), box.start[k], box.count[k], box.step[k]);
  }
  return rows;
}

Grain AlongAxesNode::kept_grain(const Grain& operand_grain) const {
  Grain grain(rank());
  const Dims kept = other_axes(operand().rank(), axes_);
  for (int k = 0; k < kept.size(); ++k) grain.coarsen(k, operand_grain, static_cast<int>(kept[k]));
  return grain;
}

ReduceNode::ReduceNode(const NodePtr& operand, const Reduction& reduction, const Dims& axes)
    : AlongAxesNode(reduce_result_dtype(reduction.op, operand->dtype()),
                    pick(operand->shape(), other_axes(operand->rank(), axes)), {operand}, axes),
      reduction_(reduction),
      kept_axes_(other_axes(operand->rank(), axes)) {
  reduction_.length = length();
  bytes_per_result_ = make_accumulator(reduction_, operand->dtype())->bytes_per_result();
  if (reduction.weighted || reduction.op == ReduceOp::tally) {
    follow_operands("a weighted reduction", operand->dtype(), "there is no kernel for it");
  } else if (reduction.op == ReduceOp::norm) {
    follow_operands("norm", operand->dtype(), "there is no kernel for it");
  } else {
    follow_operands_unless_declined("", reduction.op);
  }
}

std::string ReduceNode::signature() const {
  return fmt::format("reduce {} {}", signature_of(reduction_), axes());
}

NodePtr ReduceNode::with_operands(std::vector<NodePtr> operands) const {
  return std::make_shared<ReduceNode>(operands[0], reduction_, axes());
}

std::vector<Need> ReduceNode::needs(const Box& box) const {
  if (length() == 0) return {};
  return {{0, rows_of(box)}};
}

Cost ReduceNode::cost(const Box& box) const {
  const auto results = static_cast<double>(product(box.count));
  const double bytes = results * static_cast<double>(length() * width_of(operand().dtype()));
  Cost cost = Node::cost(box);
  cost.add({.time = bytes * price::compute_byte,
            .memory = results * static_cast<double>(bytes_per_result_)});
  return cost;
}

Grain ReduceNode::grain(std::span<const Grain> operands) const { return kept_grain(operands[0]); }

std::string ReduceNode::pass_key(const Box& region) const {
  return fmt::format("reduce {} along {} {} {} {} {}", operand().shape(), axes(), region.start,
                     region.count, region.step, site().id());
}

std::vector<NodePtr> ReduceNode::lower(std::span<const NodePtr> alike, const Box& region,
                                       Lowering& lowering) const {
  if (length() == 0) return {};
  std::vector<ReduceOutput> outputs;
  std::vector<NodePtr> roots;
  std::vector<NodePtr> parts;
  for (const NodePtr& node : alike) {
    const KeptStore store = lowering.make_store(node->dtype(), region.count);
    outputs.push_back({std::dynamic_pointer_cast<const ReduceNode>(node), store.sink});
    roots.push_back(node->operands()[0]);
    parts.push_back(store.node);
  }
  lowering.add_pass({fmt::format("reduce {} along {}", operand().shape(), axes()), roots,
                     needs(region)[0].box, reduce_job(std::move(outputs))});
  return parts;
}

void ReduceNode::add(Accumulator& accumulator, const ConstBlock& values, const Box& box,
                     const Dims& first) const {
  Dims order = kept_axes_;
  for (const std::int64_t axis : axes()) order.push_back(axis);
  const Dims number_strides = c_strides(pick(operand().shape(), axes()));
  accumulator.add(values.permuted(order), first, dot(pick(box.start, axes()), number_strides),
                  number_strides);
}

void ReduceNode::fill(Workspace& space, const Box& box, const Block& to) const {
  Accumulator& accumulator = space.state(
      this, [&] { return space.processor().accumulator(reduction_, operand().dtype()); });
  accumulator.reset(box.count);
  for (const Need& need : needs(box)) {
    add(accumulator, space.produce(operand(), need.box), need.box, Dims::filled(rank(), 0));
  }
  space.write_densely(to, [&](const Block& dense) { accumulator.finish(dense.data); });
}

ScanNode::ScanNode(const NodePtr& operand, ReduceOp op, int axis)
    : AlongAxesNode(reduce_result_dtype(op, operand->dtype()), operand->shape(), {operand}, {axis}),
      op_(op) {
  follow_operands_unless_declined("cum", op);
}

std::string ScanNode::signature() const { return fmt::format("scan {} {}", int(op_), axis()); }

NodePtr ScanNode::with_operands(std::vector<NodePtr> operands) const {
  return std::make_shared<ScanNode>(operands[0], op_, axis());
}

Box ScanNode::whole_along_axis(Box box) const {
  box.set(axis(), 0, length());
  return box;
}

std::vector<Need> ScanNode::needs(const Box& box) const {
  Box prefix = box;
  prefix.set(axis(), 0, box.last(axis()) + 1);
  return {{0, prefix}};
}

std::vector<Need> ScanNode::typical_needs(const Box& box) const {
  return {{0, whole_along_axis(box)}};
}

Cost ScanNode::cost(const Box& box) const {
  Cost cost = Node::cost(whole_along_axis(box));
  const std::int64_t totals = product(box.count) / box.count[axis()];
  cost.memory += static_cast<double>(totals * scan_bytes_per_total);
  return cost;
}

Grain ScanNode::grain(std::span<const Grain> operands) const {
  Grain grain = operands[0];
  grain.size[axis()] = length();
  grain.phase[axis()] = 0;
  return grain;
}

std::vector<NodePtr> ScanNode::lower(std::span<const NodePtr> /*alike*/, const Box& region,
                                     Lowering& lowering) const {
  const Box domain = needs(region)[0].box;
  // A thin part, such as every hundredth total, is better kept than scanned again.
  const bool is_thin = 8 * product(region.count) < product(domain.count);
  if (device().is_host() && !is_thin && double(bytes_of(region)) > lowering.room()) {
    return {resumed_scan(*this, region, lowering)};
  }
  const KeptStore store = lowering.make_store(dtype(), region.count);
  const auto sink = cropping_sink(store.sink, overlap_of(domain, region)->in_first, domain.count);
  lowering.add_pass({fmt::format("scan {} along {}", shape(), axes()), operands(), domain,
                     scan_job(*this, domain.count, sink)});
  return {store.node};
}

std::optional<PassRequest> ScanNode::pass_into(const std::shared_ptr<Sink>& sink,
                                               const BlockLimits& limits) const {
  const Dims after(shape().begin() + axis() + 1, shape().end());
  if (sink->traits().sequential && 64.0 * double(product(after)) > limits.memory) return {};
  return PassRequest{"scan into the result", operands(), whole_box(shape()),
                     scan_job(*this, shape(), sink)};
}

ConstBlock ScanNode::produce(Workspace& space, const Box& box) const {
  const Box all = needs(box)[0].box;
  const ConstBlock values = space.produce(operand(), all);
  Block totals = space.allocate(dtype(), all.count);
  Scanner& scanner =
      space.state(this, [&] { return space.processor().scanner(op_, operand().dtype()); });
  scanner.reset();
  scanner.scan(values, axis(), totals);
  totals.data += box.start[axis()] * totals.strides[axis()] * width_of(dtype());
  totals.strides[axis()] *= box.step[axis()];
  totals.shape = box.count;
  return totals;
}

NodePtr graph::reduce(const NodePtr& operand, const Reduction& reduction, const Dims& axes) {
  return std::make_shared<ReduceNode>(operand, reduction, axes);
}

NodePtr graph::scan(const NodePtr& operand, ReduceOp op, int axis) {
  return std::make_shared<ScanNode>(operand, op, axis);
}

}  // namespace nxa
