#pragma once

#include "engine/node.hpp"
#include "kernels/index.hpp"

namespace nxa {

/// See graph::scatter. Each box looks through all the indices that lie along its part of the other
/// axes. Where that would be done too often, they are sorted in a pass of their own.
class ScatterNode final : public Node {
 public:
  /// The operands are the array, the indices and the updates.
  ScatterNode(const std::vector<NodePtr>& operands, ScatterOp op, const IndexedAxis& along);

  [[nodiscard]] ScatterOp op() const { return op_; }
  [[nodiscard]] const IndexedAxis& along() const { return along_; }

  [[nodiscard]] std::string signature() const override;
  [[nodiscard]] NodePtr with_operands(std::vector<NodePtr> operands) const override;
  [[nodiscard]] std::vector<Need> needs(const Box& box) const override;
  [[nodiscard]] std::vector<Need> typical_needs(const Box& box) const override;
  [[nodiscard]] Cost cost(const Box& box) const override;
  [[nodiscard]] Grain grain(std::span<const Grain> operands) const override;
  [[nodiscard]] bool needs_own_pass(const Box& region, const BlockLimits& limits) const override;
  [[nodiscard]] std::vector<NodePtr> lower(std::span<const NodePtr> alike, const Box& region,
                                           Lowering& lowering) const override;
  void fill(Workspace& space, const Box& box, const Block& to) const override;

 private:
  [[nodiscard]] std::int64_t rows() const { return operand(1).shape()[along_.axis]; }

  /// The indices that a box looks through at a time, from row `first` on.
  [[nodiscard]] Box panel(Box box, std::int64_t first) const;

  ScatterOp op_;
  IndexedAxis along_;
};

/// Counts resolved, dense `indices` within the box's indices along `axis`; those that it lacks
/// become negative or too large.
void count_within(const Block& indices, const Box& box, int axis);

}  // namespace nxa
