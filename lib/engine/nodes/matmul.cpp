#include "engine/nodes/matmul.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/fail.hpp"
#include "engine/workspace.hpp"
#include "kernels/matmul.hpp"

namespace nxa {
namespace {

/// The nanoseconds that a multiplication and an addition take in a large product.
double multiply_add_price(Dtype dtype) {
  const double per_byte = kind_of(dtype) == Kind::floating ? 0.005 : 0.01;
  return per_byte * width_of(dtype);
}

/// A guess at whether `axis` is the innermost where the node's values are stored.
bool lies_along(const Node* node, int axis) {
  while (!node->operands().empty() && node->operand().shape() == node->shape()) {
    node = &node->operand();
  }
  const Layout* flat = node->positions();
  return flat != nullptr ? std::abs(flat->strides()[axis]) == 1 : axis == node->rank() - 1;
}

/// The least depth of a panel. A thin product spends its time reading its larger operand, which
/// wants deep panels if it lies along the inner axis.
std::int64_t least_depth(const Node& a, const Node& b) {
  const int last = a.rank() - 1;
  const std::int64_t rows = a.shape()[last - 1];
  const std::int64_t columns = b.shape()[last];
  const bool along = rows >= columns ? lies_along(&a, last) : lies_along(&b, last - 1);
  return along && std::min(rows, columns) < 256 ? 4096 : 16;
}

Dims product_shape(const Node& a, const Node& b) {
  Dims shape = a.shape();
  for (int axis = 0; axis < shape.size() - 2; ++axis) {
    if (shape[axis] == 1) shape[axis] = b.shape()[axis];
  }
  shape.back() = b.shape().back();
  return shape;
}

/// Makes a box from one panel of the inner axis after another.
///
/// If `part_length` is less than the inner extent, the result has a further axis in front, along
/// which lie the products of the parts of that length.
class MatmulNode final : public Node {
 public:
  MatmulNode(const NodePtr& a, const NodePtr& b, const Dims& shape, std::int64_t part_length)
      : Node(a->dtype(), shape, {a, b}),
        part_length_(part_length),
        least_depth_(least_depth(*a, *b)) {
    follow_operands_if_exact("matmul");
  }

  bool has_parts() const { return part_length_ < inner(); }

  NodeTraits traits() const override { return {.revisits_operands = true}; }

  std::string signature() const override { return fmt::format("matmul {}", part_length_); }

  NodePtr with_operands(std::vector<NodePtr> operands) const override {
    return std::make_shared<MatmulNode>(operands[0], operands[1], shape(), part_length_);
  }

  std::vector<Need> needs(const Box& box) const override {
    const std::int64_t first = start_of_part(box, 0);
    const std::int64_t end = start_of_part(box, parts_in(box) - 1) + part_length_;
    return panel(box, first, std::min(end, inner()) - first);
  }

  std::vector<Need> typical_needs(const Box& box) const override {
    const std::int64_t depth = panel_depth(box);
    std::vector<Need> needs = panel(box, std::min(start_of_part(box, 0), inner() - depth), depth);
    for (Need& need : needs) need.times = double(parts_in(box) * part_length_) / double(depth);
    return needs;
  }

  Cost cost(const Box& box) const override {
    const std::vector<Need> panels = typical_needs(box);
    const auto depth = static_cast<double>(panel_depth(box));
    const double packed = double(product(panels[0].box.count) + product(panels[1].box.count));
    const double results = double(product(box.count)) / double(parts_in(box));
    // For each panel, the kernel packs both operands and passes over the results.
    const double moved = (4 * packed + results) * width_of(dtype());
    Cost cost = Node::cost(box);
    cost.add({.time = 4 * price::call + moved * price::compute_byte +
                      results * depth * multiply_add_price(dtype())},
             panels[0].times);
    cost.memory += std::min(packed * width_of(dtype()), 0x1p22);
    return cost;
  }

  Grain grain(std::span<const Grain> operands) const override {
    const int last = operand().rank() - 1;
    Grain grain(rank());
    if (has_parts()) grain.follow(0, operands[0], last, 0, part_length_);
    for (int axis = 0; axis <= last; ++axis) {
      if (axis != last) grain.coarsen(axis + has_parts(), operands[0], axis);
      if (axis != last - 1) grain.coarsen(axis + has_parts(), operands[1], axis);
    }
    return grain;
  }

  void fill(Workspace& space, const Box& box, const Block& to) const override {
    const Workspace::Scope scope(space);
    if (to.shape.back() > 1 && to.strides.back() != 1) {
      space.write_densely(to, [&](const Block& dense) { fill(space, box, dense); });
      return;
    }
    Block results = to;
    if (has_parts()) {
      results.shape.erase(0);
      results.strides.erase(0);
    }
    for (std::int64_t part = 0; part < parts_in(box); ++part) {
      results.data = to.data + part * to.strides[0] * width_of(dtype());
      multiply(space, box, start_of_part(box, part), results);
    }
  }

 private:
  std::int64_t inner() const { return operand(0).shape().back(); }
  std::int64_t parts_in(const Box& box) const { return has_parts() ? box.count[0] : 1; }

  std::int64_t start_of_part(const Box& box, std::int64_t part) const {
    return has_parts() ? (box.start[0] + part * box.step[0]) * part_length_ : 0;
  }

  /// Panels take about as much memory as the box, unless that is too little to read quickly.
  std::int64_t panel_depth(const Box& box) const {
    const std::int64_t rows = box.count[rank() - 2];
    const std::int64_t columns = box.count.back();
    const std::int64_t in_cache = (128 << 10) / width_of(dtype()) / (rows + columns);
    const std::int64_t most =
        std::max({std::min<std::int64_t>({rows, columns, 1024}), in_cache, least_depth_});
    return ceil_div(part_length_, ceil_div(part_length_, most));
  }

  /// The operands' boxes for `depth` indices of the inner axis, from `first` on.
  std::vector<Need> panel(const Box& box, std::int64_t first, std::int64_t depth) const {
    const int last = operand().rank() - 1;
    std::vector<Need> needs;
    for (const int i : {0, 1}) {
      Box part = whole_box(operand(i).shape());
      for (int axis = 0, own = has_parts(); axis <= last; ++axis, ++own) {
        if (part.count[axis] > 1) part.set(axis, box.start[own], box.count[own], box.step[own]);
      }
      part.set(last - i, first, depth);
      needs.push_back({i, std::move(part)});
    }
    return needs;
  }

  /// The product of the part that begins at `start`.
  void multiply(Workspace& space, const Box& box, std::int64_t start, const Block& to) const {
    std::byte* scratch =
        space.state(this, [] { return std::make_unique<Scratch>(); }).take(matmul_scratch_bytes);
    const std::int64_t end = std::min(start + part_length_, inner());
    const std::int64_t depth = panel_depth(box);
    for (std::int64_t first = start; first < end; first += depth) {
      const Workspace::Scope scope(space);
      const std::vector<Need> needs = panel(box, first, std::min(depth, end - first));
      const ConstBlock a = space.produce(operand(0), needs[0].box);
      const ConstBlock b = space.produce(operand(1), needs[1].box);
      space.processor().multiply(a, b, to, first > start, scratch);
    }
  }

  std::int64_t part_length_;
  std::int64_t least_depth_;
};

/// An inner axis that is much longer than the result's edges is cut into parts. Threads share those
/// out, and read the operands once, where blocks of the result would each read them again.
std::int64_t part_length(const Dims& shape, std::int64_t inner) {
  const std::int64_t edges = shape[shape.size() - 2] + shape.back();
  const std::int64_t length = std::max<std::int64_t>(4096, (1 << 17) / edges);
  const bool pays = product(shape) <= 1 << 24 && inner >= 2 * length && inner >= 4 * edges;
  return pays && shape.size() < max_rank ? length : inner;
}

}  // namespace

bool is_partial_products(const Node& node) {
  const auto* matmul = dynamic_cast<const MatmulNode*>(&node);
  return matmul != nullptr && matmul->has_parts();
}

NodePtr graph::matmul(const NodePtr& a, const NodePtr& b) {
  const Dtype dtype = a->dtype();
  if (width_of(dtype) == 1) {
    // CPUs multiply no narrower lanes.
    return cast(matmul(cast(a, Dtype::int16), cast(b, Dtype::int16)), dtype, Overflow::wrap);
  }
  Dims shape = product_shape(*a, *b);
  check_shape(shape);
  const std::int64_t inner = a->shape().back();
  const std::int64_t length = part_length(shape, inner);
  if (length == inner) return std::make_shared<MatmulNode>(a, b, shape, length);
  shape.insert(0, ceil_div(inner, length));
  const NodePtr parts = std::make_shared<MatmulNode>(a, b, shape, length);
  // Only a sum of integers has another dtype.
  return cast(reduce(parts, {ReduceOp::sum}, {0}), dtype, Overflow::wrap);
}

}  // namespace nxa
