// Looking up values in a sorted array of any length.
#include <algorithm>
#include <numeric>

#include "base/fail.hpp"
#include "engine/matrix.hpp"
#include "kernels/sorter.hpp"

namespace nxa {
namespace {

class SearchNode final : public Node {
 public:
  SearchNode(const NodePtr& sorted, const NodePtr& values, bool after_equals)
      : Node(Dtype::int64, values->shape(), {sorted, values}),
        after_equals_(after_equals),
        length_(sorted->shape()[0]) {
    follow_operands("searchsorted", values->dtype(), "there is no kernel for it");
    const Source* source = sorted->source().get();
    const bool in_place = source != nullptr && source->traits().in_memory &&
                          sorted->positions() != nullptr && sorted->positions()->contiguous();
    panel_ = in_place ? length_ : std::min<std::int64_t>(length_, 1 << 14);
  }

  std::string signature() const override { return fmt::format("search {}", after_equals_); }

  NodePtr with_operands(std::vector<NodePtr> operands) const override {
    return std::make_shared<SearchNode>(operands[0], operands[1], after_equals_);
  }

  NodeTraits traits() const override { return {.indexes_operand = true}; }

  std::vector<Need> needs(const Box& box) const override {
    return {{0, whole_box({length_})}, {1, box}};
  }

  std::vector<Need> typical_needs(const Box& box) const override {
    const std::int64_t panels = std::min(product(box.count), ceil_div(length_, panel_));
    return {{0, whole_box({std::min<std::int64_t>(panel_, 1 << 14)}), double(panels)}, {1, box}};
  }

  Cost cost(const Box& box) const override {
    const auto values = static_cast<double>(product(box.count));
    Cost cost = Node::cost(box);
    cost.add(
        {.time = values * price::sorted_index, .memory = values * (panel_ < length_ ? 48 : 8)});
    return cost;
  }

  Grain grain(std::span<const Grain> operands) const override { return operands[1]; }

  void fill(Workspace& space, const Box& box, const Block& to) const override {
    const ConstBlock given = space.densify(space.produce(operand(1), box));
    const ConstBlock values = dense_block(given.data, given.dtype, {given.size()});
    space.write_densely(to, [&](const Block& dense) {
      auto* places = elements_at<std::int64_t>(dense.data);
      if (panel_ == length_)
        return search_sorted(part(space, 0, length_), values, after_equals_, places);
      const Block order = space.allocate(Dtype::int64, values.shape);
      make_sorter(values.dtype, {.numbered = true})
          ->sort_rows(dense_block(values.data, values.dtype, {1, values.size()}), 0,
                      dense_block(order.data, order.dtype, {1, values.size()}), /*finishes=*/true,
                      scratch_of(space));
      const Block rising = space.allocate(values.dtype, values.shape);
      gather_block(values, 0, 0, order, rising);
      const Block found = space.allocate(Dtype::int64, values.shape);
      bisect(space, 0, length_, rising, elements_at<std::int64_t>(found.data));
      scatter_block(ScatterOp::set, found, 0, 0, order,
                    dense_block(dense.data, dense.dtype, values.shape));
    });
  }

 private:
  ConstBlock part(Workspace& space, std::int64_t first, std::int64_t count) const {
    return space.densify(space.produce(operand(0), line_box(first, count)));
  }

  /// For `rising` values whose places lie from `first` to `first + count`. It reads only the panels
  /// that hold any of those.
  void bisect(Workspace& space, std::int64_t first, std::int64_t count, const ConstBlock& rising,
              std::int64_t* places) const {
    if (rising.size() == 0) return;
    const Workspace::Scope scope(space);
    if (count <= panel_) {
      search_sorted(part(space, first, count), rising, after_equals_, places);
      for (std::int64_t& place : std::span(places, rising.size())) place += first;
      return;
    }
    const std::int64_t half = count / 2;
    std::int64_t left = 0;
    search_sorted(rising, part(space, first + half, 1), !after_equals_, &left);
    bisect(space, first, half, rising.part({0}, {left}), places);
    bisect(space, first + half, count - half, rising.part({left}, {rising.size() - left}),
           places + left);
  }

  bool after_equals_;
  std::int64_t length_;
  std::int64_t panel_;  // The most of the sorted array that is searched at once.
};

}  // namespace

NodePtr graph::search(const NodePtr& sorted, const NodePtr& values, bool after_equals) {
  return std::make_shared<SearchNode>(sorted, values, after_equals);
}

}  // namespace nxa
