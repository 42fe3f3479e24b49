#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "engine/overlap.hpp"
#include "engine/workspace.hpp"

namespace nxa {
namespace {

/// The offsets within a window that are taken at a time, which bounds a box's memory.
constexpr std::int64_t panel_offsets = 256;

Dims folded_shape(Dims shape, const graph::Folding& how) {
  shape[how.window_axis] = how.extent;
  shape.erase(how.offset_axis);
  return shape;
}

class FoldNode final : public Node {
 public:
  FoldNode(const NodePtr& operand, const graph::Folding& how)
      : Node(operand->dtype(), folded_shape(operand->shape(), how), {operand}),
        how_(how),
        axis_(how.window_axis - 1),
        size_(operand->shape()[how.offset_axis]) {
    follow_operands_if_exact("fold");
  }

  std::string signature() const override {
    return fmt::format("fold {} {} {} {} {}", how_.offset_axis, how_.window_axis, how_.step,
                       how_.dilation, how_.before);
  }

  NodePtr with_operands(std::vector<NodePtr> operands) const override {
    return std::make_shared<FoldNode>(operands[0], how_);
  }

  std::vector<Need> needs(const Box& box) const override {
    const std::optional<Box> all = reaching(box, 0, size_);
    return all ? std::vector<Need>{{0, *all}} : std::vector<Need>{};
  }

  std::vector<Need> typical_needs(const Box& box) const override {
    const std::int64_t offsets = std::min(size_, panel_offsets);
    const std::int64_t reach = box.last(axis_) - box.start[axis_] + (offsets - 1) * how_.dilation;
    const std::int64_t all = operand().shape()[how_.window_axis];
    const std::int64_t windows = std::min(all, reach / how_.step + 1);
    const std::int64_t first = std::min(box.start[axis_] / how_.step, all - windows);
    return {{0, operand_box(box, 0, offsets, first, windows), double(size_) / double(offsets)}};
  }

  Cost cost(const Box& box) const override {
    const Need need = typical_needs(box)[0];
    const auto passes = static_cast<double>(
        std::min(need.box.count[how_.offset_axis], need.box.count[how_.window_axis]));
    Cost cost = Node::cost(box);
    cost.time += need.times * (passes * price::call + double(product(need.box.count)) / 2);
    return cost;
  }

  Grain grain(std::span<const Grain> operands) const override {
    Grain grain(rank());
    for (int axis = 0; axis < rank(); ++axis) {
      if (axis != axis_) grain.coarsen(axis, operands[0], axis + (axis >= how_.offset_axis));
    }
    return grain;
  }

  ConstBlock produce(Workspace& space, const Box& box) const override {
    const Block totals = space.allocate(dtype(), box.count);
    space.processor().zero(totals.data, bytes_of(box));
    for (std::int64_t first = 0; first < size_; first += panel_offsets) {
      const auto panel = reaching(box, first, std::min(panel_offsets, size_ - first));
      if (!panel) continue;
      const Workspace::Scope scope(space);
      add_panel(space.produce(operand(), *panel), *panel, box, totals);
    }
    return totals;
  }

 private:
  Box operand_box(Box box, std::int64_t offset, std::int64_t offsets, std::int64_t window,
                  std::int64_t windows) const {
    for (Dims* dims : {&box.start, &box.count, &box.step}) dims->insert(how_.offset_axis, 1);
    box.set(how_.offset_axis, offset, offsets);
    box.set(how_.window_axis, window, windows);
    return box;
  }

  /// The windows in which these offsets can fall inside the box, if any.
  std::optional<Box> reaching(const Box& box, std::int64_t offset, std::int64_t offsets) const {
    const std::int64_t lowest =
        box.start[axis_] + how_.before - (offset + offsets - 1) * how_.dilation;
    const std::int64_t highest = box.last(axis_) + how_.before - offset * how_.dilation;
    if (highest < 0) return std::nullopt;
    const std::int64_t first = ceil_div(std::max<std::int64_t>(lowest, 0), how_.step);
    const std::int64_t end = std::min(highest / how_.step + 1, operand().shape()[how_.window_axis]);
    if (first >= end) return std::nullopt;
    return operand_box(box, offset, offsets, first, end - first);
  }

  /// Adds one line at a time along the longer of the panel's two axes.
  void add_panel(const ConstBlock& values, const Box& panel, const Box& box,
                 const Block& totals) const {
    int outer = how_.offset_axis;
    int inner = how_.window_axis;
    std::int64_t outer_step = how_.dilation;
    std::int64_t inner_step = how_.step;
    if (panel.count[outer] > panel.count[inner]) {
      std::swap(outer, inner);
      std::swap(outer_step, inner_step);
    }
    Dims line_axes = other_axes(values.rank(), {how_.offset_axis});
    line_axes[axis_] = inner;
    ConstBlock line = values.permuted(line_axes);
    Box place = box;
    for (std::int64_t i = 0; i < panel.count[outer]; ++i) {
      const std::int64_t start =
          (panel.start[outer] + i) * outer_step + panel.start[inner] * inner_step - how_.before;
      place.set(axis_, start, panel.count[inner], inner_step);
      line.data = values.data + i * values.strides[outer] * width_of(dtype());
      if (const std::optional<Overlap> overlap = overlap_of(box, place)) {
        Processor(site()).add(part_of(line, overlap->in_second),
                              part_of(totals, overlap->in_first));
      }
    }
  }

  graph::Folding how_;
  int axis_;  // Of the result.
  std::int64_t size_;
};

}  // namespace

NodePtr graph::fold(const NodePtr& operand, const Folding& how) {
  return std::make_shared<FoldNode>(operand, how);
}

}  // namespace nxa
