#include "engine/plan/stencils.hpp"

#include <algorithm>
#include <utility>

#include "engine/workspace.hpp"

namespace nxa {
namespace {

using Views = std::vector<NodePtr>;

/// Its operands are a chain, and the node below some of that chain's views.
class StencilNode final : public Node {
 public:
  StencilNode(const NodePtr& chain, const NodePtr& base, Views views)
      : Node(chain->dtype(), chain->shape(), {chain, base}), views_(std::move(views)) {}

  std::string signature() const override { return "stencil"; }

  NodePtr with_operands(std::vector<NodePtr> operands) const override {
    return std::make_shared<StencilNode>(operands[0], operands[1], views_);
  }

  std::vector<Need> needs(const Box& box) const override {
    std::vector<Need> all{{0, box}};
    if (const auto common = common_box(box)) all.push_back({1, *common, 1, /*covers=*/true});
    return all;
  }

  Cost cost(const Box& /*box*/) const override { return {.time = price::call}; }
  Grain grain(std::span<const Grain> operands) const override { return operands[0]; }

  ConstBlock produce(Workspace& space, const Box& box) const override {
    make_base(space, box);
    return space.produce(operand(), box);
  }

  void fill(Workspace& space, const Box& box, const Block& to) const override {
    make_base(space, box);
    space.fill(operand(), box, to);
  }

 private:
  /// Nothing if the views' own boxes are no more work.
  [[nodiscard]] std::optional<Box> common_box(const Box& box) const {
    std::optional<Box> common;
    std::int64_t apart = 0;
    for (const NodePtr& view : views_) {
      const Box own = view->needs(box)[0].box;
      common = common ? bounding_box(*common, own) : own;
      apart += product(own.count);
    }
    return product(common.value().count) < apart ? common : std::nullopt;
  }

  void make_base(Workspace& space, const Box& box) const {
    if (const auto common = common_box(box)) std::ignore = space.produce(operand(1), *common);
  }

  Views views_;  // Only for their needs.
};

}  // namespace

NodePtr with_shifts_joined(const NodePtr& node) {
  if (node->steps().empty() || !node->device().is_host()) return node;
  std::vector<std::pair<NodePtr, Views>> bases;
  for (const NodePtr& operand : node->operands()) {
    if (!operand->traits().is_view) continue;
    const NodePtr& base = operand->operands()[0];
    const auto known = std::ranges::find(bases, base, &std::pair<NodePtr, Views>::first);
    (known != bases.end() ? *known : bases.emplace_back(base, Views())).second.push_back(operand);
  }
  NodePtr joined = node;
  for (auto& [base, views] : bases) {
    if (views.size() > 1) joined = std::make_shared<StencilNode>(joined, base, std::move(views));
  }
  return joined;
}

}  // namespace nxa
