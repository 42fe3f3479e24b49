#include "formats/files/kept_axes.hpp"

#include <algorithm>
#include <unordered_map>

#include "array/axes.hpp"
#include "engine/nodes/load.hpp"
#include "engine/nodes/reduce.hpp"

namespace nxa {
namespace {

// The paths through a graph may double with every stage.
constexpr std::size_t most_boxes_per_node = 64;

/// The boxes of `input` that the result's elements with `index` along `axis` come from.
std::vector<Box> origins(const Node& result, int axis, std::int64_t index, const Source& input) {
  Box slice = whole_box(result.shape());
  slice.set(axis, index, 1);
  std::vector<std::pair<const Node*, Box>> waiting{{&result, slice}};
  std::unordered_map<const Node*, std::vector<Box>> visited;
  std::vector<Box> found;
  while (!waiting.empty()) {
    const auto [node, box] = std::move(waiting.back());
    waiting.pop_back();
    std::vector<Box>& seen = visited[node];
    if (seen.size() == most_boxes_per_node || std::ranges::count(seen, box) > 0) continue;
    seen.push_back(box);
    const auto* load = dynamic_cast<const LoadNode*>(node);
    if (load != nullptr && load->source().get() == &input) found.push_back(box);
    // A running total belongs to the index that it has reached, though it needs the whole axis.
    const bool is_scan = dynamic_cast<const ScanNode*>(node) != nullptr;
    for (const Need& need : is_scan ? std::vector<Need>{{0, box}} : node->needs(box)) {
      if (product(node->operand(need.operand).shape()) == 0) continue;
      waiting.emplace_back(&node->operand(need.operand), need.box);
    }
  }
  return found;
}

std::optional<int> followed_axis(const Node& result, int axis, const Source& input) {
  const Dims& shape = input.traits().layout.shape();
  const std::int64_t extent = result.shape()[axis];
  if (extent == 1 || product(result.shape()) == 0) {
    const bool in_place = shape.size() == result.rank() && shape[axis] == extent;
    return in_place ? std::optional(axis) : std::nullopt;
  }
  std::vector<int> candidates;
  for (int other = 0; other < shape.size(); ++other) {
    if (shape[other] == extent) candidates.push_back(other);
  }
  for (const std::int64_t index : {std::int64_t{0}, extent / 2, extent - 1}) {
    const std::vector<Box> boxes = origins(result, axis, index, input);
    std::erase_if(candidates, [&](int other) {
      return std::ranges::none_of(boxes, [&](const Box& box) {
        return box.start[other] == index && box.count[other] == 1;
      });
    });
  }
  if (std::ranges::count(candidates, axis) > 0) return axis;
  return candidates.empty() ? std::nullopt : std::optional(candidates.front());
}

}  // namespace

KeptAxes kept_axes(const NodePtr& result, const Source& input) {
  KeptAxes axes;
  std::vector<int> in_order;
  for (int axis = 0; axis < result->rank(); ++axis) {
    const std::optional<int> followed = followed_axis(*result, axis, input);
    axes.push_back(followed);
    if (followed) in_order.push_back(*followed);
  }
  std::ranges::sort(in_order);
  auto expected = in_order.begin();
  for (std::optional<int>& axis : axes) {
    if (!axis) continue;
    if (*axis != *expected++ || std::ranges::count(in_order, *axis) > 1) axis.reset();
  }
  return axes;
}

std::vector<std::string> kept_names(const KeptAxes& axes, const std::vector<std::string>& names) {
  std::vector<std::string> kept;
  if (names.empty()) return kept;
  for (const std::optional<int> axis : axes) kept.push_back(axis ? names[*axis] : "");
  return kept;
}

}  // namespace nxa
