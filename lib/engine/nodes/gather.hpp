#pragma once

#include "engine/entries.hpp"
#include "engine/node.hpp"
#include "kernels/index.hpp"

namespace nxa {

/// See graph::gather. It takes the range of the first operand that a box's indices reach in one
/// piece where that is cheap, and otherwise sorts them and reads a slab for each group.
class GatherNode final : public Node {
 public:
  GatherNode(const NodePtr& operand, const NodePtr& indices, const IndexedAxis& along);

  [[nodiscard]] const IndexedAxis& along() const { return along_; }

  [[nodiscard]] NodeTraits traits() const override { return {.indexes_operand = true}; }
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
  [[nodiscard]] bool shares_indices() const { return operand(1).rank() < rank(); }
  [[nodiscard]] Box index_box(const Box& box) const;
  [[nodiscard]] Box operand_box(Box box, IndexRange range) const;

  /// The length of the slabs in which a box reads `reach` indices of the axis: a power of two, or
  /// 0 for one piece.
  [[nodiscard]] std::int64_t slab_length(const Box& box, std::int64_t reach) const;

  /// `indices` and `to` are dense, with the gathered axis first.
  void fill_from_slabs(Workspace& space, const Box& box, std::span<const std::int64_t> indices,
                       std::int64_t slab, std::byte* to) const;

  IndexedAxis along_;
  Dims axis_first_;
  bool in_memory_ = false;
};

/// A dense copy of a box of indices in the host's memory, where they are checked and sorted.
[[nodiscard]] Block indices_on_host(Workspace& space, const Node& indices, const Box& box);

}  // namespace nxa
