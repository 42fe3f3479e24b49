// Reshapes that no index map expresses.
#include <algorithm>

#include "base/fail.hpp"
#include "engine/nodes/deferred.hpp"
#include "engine/nodes/view.hpp"
#include "engine/workspace.hpp"

namespace nxa {
namespace {

/// `dims` with `value` in place of its entries from `first` to `last`.
Dims merged(Dims dims, int first, int last, std::int64_t value) {
  for (int axis = last; axis > first; --axis) dims.erase(axis);
  dims[first] = value;
  return dims;
}

/// The operand's axes from `first` to `last` as one. A range of that axis is a few boxes of theirs.
class MergeNode final : public Node {
 public:
  MergeNode(const NodePtr& operand, int first, int last)
      : MergeNode(operand, first,
                  Dims(operand->shape().begin() + first, operand->shape().begin() + last + 1)) {}

  MergeNode(const NodePtr& operand, int axis, const Dims& parts)
      : Node(operand->dtype(),
             merged(operand->shape(), axis, axis + parts.size() - 1, product(parts)), {operand}),
        axis_(axis),
        parts_(parts),
        part_strides_(c_strides(parts)) {
    follow_operands();
  }

  std::string signature() const override { return fmt::format("merge {}", axis_); }

  NodePtr with_operands(std::vector<NodePtr> operands) const override {
    NodePtr view = view_of(operands[0], Reshape{shape()});
    return view ? view : std::make_shared<MergeNode>(operands[0], axis_, parts_);
  }

  std::vector<Need> needs(const Box& box) const override {
    std::vector<Need> all;
    for_each_piece(box, [&](const Box& piece, std::int64_t /*at*/) { all.push_back({0, piece}); });
    return all;
  }

  std::vector<Need> typical_needs(const Box& box) const override {
    const Box first = stretch(box, 0);
    std::vector<Need> all = needs(first);
    for (Need& need : all) need.times = double(box.count[axis_]) / double(first.count[axis_]);
    return all;
  }

  Cost cost(const Box& box) const override {
    Cost cost = Node::cost(box);
    if (box.step[axis_] > 1) cost.add(Node::cost(without_gaps(stretch(box, 0))));
    return cost;
  }

  Grain grain(std::span<const Grain> operands) const override {
    Grain grain = operands[0];
    int outer = 0;  // The outermost part whose neighbouring indices belong together.
    while (outer + 1 < parts_.size() && grain.size[axis_ + outer] == 1) ++outer;
    if (grain.size[axis_ + outer] == 1) outer = parts_.size() - 2;
    const int last = axis_ + parts_.size() - 1;
    const std::int64_t size = std::min(grain.size[axis_ + outer], parts_[outer]);
    const std::int64_t phase = grain.phase[axis_ + outer] % size;
    grain.size = merged(grain.size, axis_, last, size * part_strides_[outer]);
    grain.phase = merged(grain.phase, axis_, last, phase * part_strides_[outer]);
    return grain;
  }

  void fill(Workspace& space, const Box& box, const Block& to) const override {
    if (box.step[axis_] > 1) {
      for (Dims done = Dims::filled(rank(), 0); done[axis_] < box.count[axis_];) {
        const Box part = stretch(box, done[axis_]);
        std::optional<Workspace::Scope> scope;
        if (part.count != box.count) scope.emplace(space);
        ConstBlock all = produce(space, without_gaps(part));
        all.shape = part.count;
        all.strides[axis_] *= part.step[axis_];
        space.processor().copy(all, to.part(done, part.count));
        done[axis_] += part.count[axis_];
      }
      return;
    }
    Dims strides = to.strides;
    strides.erase(axis_);
    for (int k = 0; k < parts_.size(); ++k) {
      strides.insert(axis_ + k, part_strides_[k] * to.strides[axis_]);
    }
    for_each_piece(box, [&](const Box& piece, std::int64_t at) {
      std::byte* data = to.data + at * to.strides[axis_] * width_of(dtype());
      space.fill(operand(), piece, {data, dtype(), piece.count, strides});
    });
  }

 private:
  /// The box's indices from its `first` on that are made at once, together with the gaps between.
  Box stretch(Box box, std::int64_t first) const {
    constexpr std::int64_t longest_gap = 1 << 10;
    constexpr std::int64_t least_room = 1 << 14;
    const std::int64_t step = box.step[axis_];
    const std::int64_t lanes = product(box.count) / box.count[axis_];
    const std::int64_t room = std::max(4 * box.count[axis_], least_room / lanes);
    const std::int64_t fitting = step > longest_gap ? 1 : ceil_div(room, step);
    box.set(axis_, box.start[axis_] + first * step, std::min(fitting, box.count[axis_] - first),
            step);
    return box;
  }

  Box without_gaps(Box box) const {
    box.set(axis_, box.start[axis_], box.last(axis_) - box.start[axis_] + 1);
    return box;
  }

  /// Covers the box's range with the largest boxes of the operand, in order, and calls
  /// `visit(piece, at)` with each and the number of indices before it.
  template <class Visit>
  void for_each_piece(const Box& box, Visit visit) const {
    Box piece = box;
    for (int k = 1; k < parts_.size(); ++k) {
      for (Dims* dims : {&piece.start, &piece.count, &piece.step}) dims->insert(axis_, 1);
    }
    const std::int64_t end = box.last(axis_) + 1;
    for (std::int64_t at = box.start[axis_]; at < end;) {
      const Dims index = unravel(at, parts_);
      int level = 0;
      while (at % part_strides_[level] != 0 || at + part_strides_[level] > end) ++level;
      const std::int64_t count =
          std::min(parts_[level] - index[level], (end - at) / part_strides_[level]);
      for (int k = 0; k < parts_.size(); ++k) {
        piece.set(axis_ + k, index[k], k < level ? 1 : (k == level ? count : parts_[k]));
      }
      visit(piece, at - box.start[axis_]);
      at += count * part_strides_[level];
    }
  }

  int axis_;
  Dims parts_;
  Dims part_strides_;
};

/// Merges each smallest group of the node's axes that `target` covers with a group of its own.
NodePtr merge_groups(NodePtr node, const Dims& target) {
  int next = 0;  // In `target`.
  for (int first = 0; first < node->rank(); ++first) {
    int last = first;
    std::int64_t have = node->shape()[first];
    for (std::int64_t want = 1; have != want;) {
      if (want < have) {
        want *= target[next++];
      } else {
        have *= node->shape()[++last];
      }
    }
    if (last == first) continue;
    const NodePtr view = view_of(node, Reshape{merged(node->shape(), first, last, have)});
    node = view ? view : std::make_shared<MergeNode>(node, first, last);
  }
  return node;
}

}  // namespace

NodePtr graph::move(const NodePtr& operand, const Move& move) {
  if (operand->awaits_source()) return pending_move(operand, move);
  if (NodePtr view = view_of(operand, move)) return view;
  return view_of(merge_groups(operand, std::get<Reshape>(move).shape), move);
}

}  // namespace nxa
