// What a stored mask selects. Unlike a gather's, these indices are known to rise.
#include <algorithm>

#include "base/fail.hpp"
#include "engine/runs.hpp"
#include "engine/stored_mask.hpp"
#include "engine/workspace.hpp"
#include "kernels/loops.hpp"

namespace nxa {
namespace {

using MaskPtr = std::shared_ptr<const StoredMask>;

class TrueIndicesNode final : public Node {
 public:
  explicit TrueIndicesNode(MaskPtr mask)
      : Node(Dtype::int64, {mask->count()}, {}), mask_(std::move(mask)) {}

  std::string signature() const override {
    return fmt::format("true indices {}", static_cast<const void*>(mask_.get()));
  }

  NodePtr with_operands(std::vector<NodePtr> /*operands*/) const override {
    return std::make_shared<TrueIndicesNode>(mask_);
  }

  void fill(Workspace& space, const Box& box, const Block& to) const override {
    space.write_densely(to, [&](const Block& dense) {
      mask_->find(box.start[0], box.step[0],
                  std::span(elements_at<std::int64_t>(dense.data), box.count[0]));
    });
  }

 private:
  MaskPtr mask_;
};

class CompressNode final : public Node {
 public:
  CompressNode(const NodePtr& operand, int axis, MaskPtr mask)
      : Node(operand->dtype(), shape_of(*operand, axis, *mask), {operand}),
        axis_(axis),
        mask_(std::move(mask)) {
    follow_operands("selection by a mask", dtype(), "there is no kernel for it");
  }

  std::string signature() const override {
    return fmt::format("compress {} {}", axis_, static_cast<const void*>(mask_.get()));
  }

  NodePtr with_operands(std::vector<NodePtr> operands) const override {
    return std::make_shared<CompressNode>(operands[0], axis_, mask_);
  }

  std::vector<Need> needs(const Box& box) const override {
    std::int64_t first = 0;
    std::int64_t last = 0;
    mask_->find(box.start[axis_], 1, {&first, 1});
    mask_->find(box.last(axis_), 1, {&last, 1});
    return {{0, stretch(box, first, last + 1 - first)}};
  }

  /// As if the true elements were spread evenly.
  std::vector<Need> typical_needs(const Box& box) const override {
    const double spacing = double(mask_->size()) / double(mask_->count());
    const std::int64_t count = box.count[axis_];
    const double span =
        std::min(1 + spacing * double(box.last(axis_) - box.start[axis_]), double(mask_->size()));
    const std::int64_t part = std::min(std::int64_t(span), std::max(16 * count, slab_of(box)));
    const auto first =
        std::min(std::int64_t(spacing * double(box.start[axis_])), mask_->size() - part);
    return {{0, stretch(box, first, part), std::min(span / double(part), double(count))}};
  }

  Cost cost(const Box& box) const override {
    const auto count = static_cast<double>(box.count[axis_]);
    Cost cost = Node::cost(box);
    cost.add(
        {.time = price::read_run + count * price::index, .memory = count * sizeof(std::int64_t)});
    return cost;
  }

  Grain grain(std::span<const Grain> operands) const override {
    Grain grain = operands[0];
    grain.size[axis_] = 1;
    grain.phase[axis_] = 0;
    return grain;
  }

  /// Takes together the slices that lie close together.
  void fill(Workspace& space, const Box& box, const Block& to) const override {
    const std::int64_t count = box.count[axis_];
    const Block all = space.allocate(Dtype::int64, {count});
    auto* indices = elements_at<std::int64_t>(all.data);
    mask_->find(box.start[axis_], box.step[axis_], std::span(indices, count));
    const std::int64_t pitch = c_strides(operand().shape())[axis_] * width_of(dtype());
    const std::int64_t near = 1 + longest_gap_bytes / pitch;
    const std::int64_t slab = slab_of(box);
    for (Dims done = Dims::filled(rank(), 0); done[axis_] < count;) {
      const std::int64_t* first = indices + done[axis_];
      const std::int64_t* past = first + 1;
      while (past != indices + count && *past - past[-1] <= near && *past - *first < slab) ++past;
      const Box from = stretch(box, *first, past[-1] + 1 - *first);
      Dims shape = box.count;
      shape[axis_] = past - first;
      const Workspace::Scope scope(space);
      if (from.count == shape) {
        space.fill(operand(), from, to.part(done, shape));
      } else {
        ConstBlock chosen{all.at({done[axis_]}), all.dtype, shape, Dims::filled(rank(), 0)};
        chosen.strides[axis_] = 1;
        gather_block(space.produce(operand(), from), axis_, *first, chosen, to.part(done, shape));
      }
      done[axis_] += past - first;
    }
  }

 private:
  static Dims shape_of(const Node& operand, int axis, const StoredMask& mask) {
    Dims shape = operand.shape();
    shape[axis] = mask.count();
    return shape;
  }

  Box stretch(Box box, std::int64_t first, std::int64_t count) const {
    box.set(axis_, first, count);
    return box;
  }

  /// The most slices that are read at once.
  std::int64_t slab_of(const Box& box) const {
    const std::int64_t slice_bytes = bytes_of(box) / box.count[axis_];
    const std::int64_t fitting = std::int64_t(cache_bytes) / 2 / slice_bytes;
    return axis_ == 0 ? std::max<std::int64_t>(fitting, 1)
                      : std::max(fitting, 16 * box.count[axis_]);
  }

  int axis_;
  MaskPtr mask_;
};

}  // namespace

NodePtr graph::compress(const NodePtr& operand, int axis, MaskPtr mask) {
  return std::make_shared<CompressNode>(operand, axis, std::move(mask));
}

NodePtr graph::true_indices(MaskPtr mask) {
  return std::make_shared<TrueIndicesNode>(std::move(mask));
}

}  // namespace nxa
