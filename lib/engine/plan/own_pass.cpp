#include "engine/plan/own_pass.hpp"

#include <algorithm>

#include "engine/nodes/matmul.hpp"
#include "engine/nodes/reduce.hpp"

namespace nxa {

bool needs_own_pass(const Node& node, const Box& region, const BlockLimits& limits) {
  if (const auto* scatter = dynamic_cast<const ScatterNode*>(&node)) {
    return needs_sorting(*scatter, region, limits);
  }
  const auto* along = dynamic_cast<const AlongAxesNode*>(&node);
  if (along == nullptr) return false;
  if (is_partial_products(along->operand())) return true;
  // Whole rows are read in long runs, but whole columns only when they are short.
  const bool rows =
      along->axes().empty() || along->axes()[0] + along->axes().size() == along->operand().rank();
  return along->length() > std::min<std::int64_t>(rows ? 1 << 15 : 64, limits.elements);
}

bool needs_sorting(const ScatterNode& scatter, const Box& region, const BlockLimits& limits) {
  const int axis = scatter.along().axis;
  const double width = width_of(scatter.dtype());
  const double row = std::min(double(c_strides(region.count)[axis]), 1024 / width);
  const double tile = std::min(std::min(limits.memory, 0x1p24) / width, double(limits.elements));
  const auto extent = static_cast<double>(region.count[axis]);
  const double looks = extent * row / tile;
  return looks > 3 && looks * double(scatter.operand(1).shape()[axis]) > extent;
}

}  // namespace nxa
