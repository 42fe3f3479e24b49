#include "engine/nodes/view.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "array/move.hpp"
#include "base/fail.hpp"
#include "engine/nodes/load.hpp"
#include "engine/workspace.hpp"

namespace nxa {
namespace {

/// Each of the operand's coordinates as a function of the result's index. A result axis moves at
/// most one of them.
using IndexMap = std::vector<Affine>;

IndexMap identity_map(const Dims& shape) {
  IndexMap map(shape.size(), Affine{Dims::filled(shape.size(), 0)});
  for (int axis = 0; axis < shape.size(); ++axis) map[axis].strides[axis] = shape[axis] > 1 ? 1 : 0;
  return map;
}

NodePtr make_view(const NodePtr& operand, const Dims& shape, IndexMap map);

class ViewNode final : public Node {
 public:
  ViewNode(const NodePtr& operand, const Dims& shape, IndexMap map)
      : Node(operand->dtype(), shape, {operand}), map_(std::move(map)) {
    follow_operands();
  }

  NodeTraits traits() const override { return {.is_view = true}; }

  std::string signature() const override {
    std::string text = "view";
    for (const Affine& coordinate : map_) {
      text += fmt::format(" {} {}", coordinate.strides, coordinate.offset);
    }
    return text;
  }

  NodePtr with_operands(std::vector<NodePtr> operands) const override {
    return make_view(operands[0], shape(), map_);
  }

  NodePtr absorb(const Move& move, const Dims& moved_shape) const override {
    IndexMap moved;
    for (const Affine& coordinate : map_) {
      std::optional<Affine> after = affine_after(shape(), coordinate, move);
      if (!after) return nullptr;
      moved.push_back(std::move(*after));
    }
    return make_view(operands()[0], moved_shape, std::move(moved));
  }

  std::vector<Need> needs(const Box& box) const override { return {{0, bounds_of(box)}}; }

  Cost cost(const Box& /*box*/) const override { return {.time = price::call}; }

  Grain grain(std::span<const Grain> operands) const override {
    Grain grain(rank());
    for (int from = 0; from < operand().rank(); ++from) {
      for (int axis = 0; axis < rank(); ++axis) {
        const std::int64_t step = map_[from].strides[axis];
        if (step != 0) grain.follow(axis, operands[0], from, map_[from].offset, step);
      }
    }
    return grain;
  }

  ConstBlock produce(Workspace& space, const Box& box) const override {
    const Box bounds = bounds_of(box);
    const ConstBlock whole = space.produce(operand(), bounds);
    Dims first;
    Dims strides = Dims::filled(rank(), 0);
    for (int from = 0; from < bounds.rank(); ++from) {
      first.push_back((coordinate_at(from, box.start) - bounds.start[from]) / bounds.step[from]);
      for (int axis = 0; axis < rank(); ++axis) {
        strides[axis] += step_along(from, box, axis) / bounds.step[from] * whole.strides[from];
      }
    }
    return {whole.at(first), dtype(), box.count, strides};
  }

  /// Where the view neither repeats nor skips an element, the operand fills `to` itself.
  void fill(Workspace& space, const Box& box, const Block& to) const override {
    const Box bounds = bounds_of(box);
    Block inverse{to.data, dtype(), bounds.count, Dims::filled(bounds.rank(), 0)};
    Dims first = Dims::filled(rank(), 0);
    std::int64_t matched = 1;
    for (int from = 0; from < bounds.rank(); ++from) {
      for (int axis = 0; axis < rank(); ++axis) {
        const std::int64_t step = step_along(from, box, axis);
        if (step == 0 || box.count[axis] != bounds.count[from]) continue;
        inverse.strides[from] = step > 0 ? to.strides[axis] : -to.strides[axis];
        if (step < 0) first[axis] = box.count[axis] - 1;
        matched *= box.count[axis];
      }
    }
    if (matched != to.size()) {
      Node::fill(space, box, to);
      return;
    }
    inverse.data = to.at(first);
    space.fill(operand(), bounds, inverse);
  }

 private:
  std::int64_t coordinate_at(int from, const Dims& index) const {
    return map_[from].offset + dot(index, map_[from].strides);
  }

  /// How far the operand's coordinate `from` moves with each of the box's indices along `axis`.
  std::int64_t step_along(int from, const Box& box, int axis) const {
    return box.count[axis] > 1 ? map_[from].strides[axis] * box.step[axis] : 0;
  }

  Box bounds_of(const Box& box) const {
    Box bounds = whole_box(operand().shape());
    for (int from = 0; from < bounds.rank(); ++from) {
      std::int64_t lo = coordinate_at(from, box.start);
      std::int64_t hi = lo;
      std::int64_t apart = 0;
      for (int axis = 0; axis < rank(); ++axis) {
        const std::int64_t step = step_along(from, box, axis);
        (step < 0 ? lo : hi) += step * (box.count[axis] - 1);
        apart = std::gcd(apart, step);
      }
      bounds.set(from, lo, apart == 0 ? 1 : (hi - lo) / apart + 1, apart);
    }
    return bounds;
  }

  IndexMap map_;
};

NodePtr make_view(const NodePtr& operand, const Dims& shape, IndexMap map) {
  if (shape == operand->shape() && map == identity_map(shape)) return operand;
  const auto* flat = dynamic_cast<const FlatLoadNode*>(operand.get());
  if (flat == nullptr || product(shape) == 0) {
    return std::make_shared<ViewNode>(operand, shape, std::move(map));
  }
  // The planner has put a store in place of the operand, and positions serve better than boxes.
  Affine position{Dims::filled(shape.size(), 0), flat->positions()->offset()};
  for (int from = 0; from < operand->rank(); ++from) {
    const std::int64_t stride = flat->positions()->strides()[from];
    position.offset += map[from].offset * stride;
    for (int axis = 0; axis < shape.size(); ++axis) {
      position.strides[axis] += map[from].strides[axis] * stride;
    }
  }
  return flat->with_layout(Layout(shape, position.strides, position.offset));
}

class RegionNode final : public Node {
 public:
  RegionNode(const Dims& shape, Box region, const NodePtr& part)
      : Node(part->dtype(), shape, {part}), region_(std::move(region)) {
    follow_operands();
  }

  std::string signature() const override {
    return fmt::format("region {} {}", region_.start, region_.step);
  }

  NodePtr with_operands(std::vector<NodePtr> operands) const override {
    return std::make_shared<RegionNode>(shape(), region_, operands[0]);
  }

  std::vector<Need> needs(const Box& box) const override { return {{0, within(box)}}; }

  Cost cost(const Box& /*box*/) const override { return {}; }

  Grain grain(std::span<const Grain> /*operands*/) const override { return Grain(rank()); }

  ConstBlock produce(Workspace& space, const Box& box) const override {
    return space.produce(operand(), within(box));
  }

  void fill(Workspace& space, const Box& box, const Block& to) const override {
    space.fill(operand(), within(box), to);
  }

 private:
  /// Real boxes lie in the region. Those that the planner only supposes are pushed into it.
  Box within(const Box& box) const {
    Box part = box;
    for (int axis = 0; axis < rank(); ++axis) {
      const std::int64_t last = region_.count[axis] - 1;
      const std::int64_t step = std::max<std::int64_t>(box.step[axis] / region_.step[axis], 1);
      const std::int64_t count = std::min(box.count[axis], last / step + 1);
      const std::int64_t start = (box.start[axis] - region_.start[axis]) / region_.step[axis];
      part.set(axis, std::clamp<std::int64_t>(start, 0, last - (count - 1) * step), count, step);
    }
    return part;
  }

  Box region_;
};

}  // namespace

NodePtr view_of(const NodePtr& operand, const Move& move) {
  const Dims shape = shape_after(operand->shape(), move);
  if (product(shape) == 0) {
    return make_view(operand, shape,
                     IndexMap(operand->rank(), Affine{Dims::filled(shape.size(), 0)}));
  }
  if (NodePtr absorbed = operand->absorb(move, shape)) return absorbed;
  return ViewNode(operand, operand->shape(), identity_map(operand->shape())).absorb(move, shape);
}

NodePtr graph::region(const Dims& shape, const Box& region, const NodePtr& part) {
  return region.count == shape ? part : std::make_shared<RegionNode>(shape, region, part);
}

}  // namespace nxa
