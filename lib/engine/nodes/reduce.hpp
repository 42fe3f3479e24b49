// Nodes that need all of an axis for any element. As nodes they take that axis in one piece; where
// it is too long for that, they get a pass of their own.
#pragma once

#include "engine/node.hpp"
#include "kernels/reduce.hpp"

namespace nxa {

[[nodiscard]] std::string signature_of(const Reduction& reduction);

class AlongAxesNode : public Node {
 public:
  AlongAxesNode(Dtype dtype, const Dims& shape, std::vector<NodePtr> operands, Dims axes)
      : Node(dtype, shape, std::move(operands)), axes_(std::move(axes)) {}

  /// The axes of the first operand that it takes whole.
  [[nodiscard]] const Dims& axes() const { return axes_; }

  /// How many elements of that operand they hold.
  [[nodiscard]] std::int64_t length() const { return product(pick(operand().shape(), axes_)); }

  [[nodiscard]] NodeTraits traits() const override { return {.takes_axes_whole = true}; }
  [[nodiscard]] bool needs_own_pass(const Box& region, const BlockLimits& limits) const override;

 protected:
  /// `prefix` and the name of `op` name the operation.
  void follow_operands_unless_declined(std::string_view prefix, ReduceOp op);

  /// Whether those axes are the operand's last.
  [[nodiscard]] bool are_rows() const {
    return axes_.empty() || axes_[0] + axes_.size() == operand().rank();
  }

  // For a node whose first axes are the operand's others.
  [[nodiscard]] Box rows_of(const Box& box) const;
  [[nodiscard]] Grain kept_grain(const Grain& operand_grain) const;

 private:
  Dims axes_;
};

class ReduceNode final : public AlongAxesNode {
 public:
  ReduceNode(const NodePtr& operand, const Reduction& reduction, const Dims& axes);

  [[nodiscard]] const Reduction& reduction() const { return reduction_; }

  /// Folds in `values`, which are the operand's `box`, for the results from index `first` on.
  void add(Accumulator& accumulator, const ConstBlock& values, const Box& box,
           const Dims& first) const;

  [[nodiscard]] std::string signature() const override;
  [[nodiscard]] NodePtr with_operands(std::vector<NodePtr> operands) const override;
  [[nodiscard]] std::vector<Need> needs(const Box& box) const override;
  [[nodiscard]] Cost cost(const Box& box) const override;
  [[nodiscard]] Grain grain(std::span<const Grain> operands) const override;
  [[nodiscard]] std::string pass_key(const Box& region) const override;
  [[nodiscard]] std::vector<NodePtr> lower(std::span<const NodePtr> alike, const Box& region,
                                           Lowering& lowering) const override;
  void fill(Workspace& space, const Box& box, const Block& to) const override;

  [[nodiscard]] const Dims& kept_axes() const { return kept_axes_; }
  [[nodiscard]] std::int64_t bytes_per_result() const { return bytes_per_result_; }

 private:
  Reduction reduction_;
  Dims kept_axes_;
  std::int64_t bytes_per_result_ = 0;
};

class ScanNode final : public AlongAxesNode {
 public:
  ScanNode(const NodePtr& operand, ReduceOp op, int axis);

  [[nodiscard]] ReduceOp op() const { return op_; }
  [[nodiscard]] int axis() const { return static_cast<int>(axes()[0]); }

  [[nodiscard]] std::string signature() const override;
  [[nodiscard]] NodePtr with_operands(std::vector<NodePtr> operands) const override;
  [[nodiscard]] std::vector<Need> needs(const Box& box) const override;
  [[nodiscard]] std::vector<Need> typical_needs(const Box& box) const override;
  [[nodiscard]] Cost cost(const Box& box) const override;
  [[nodiscard]] Grain grain(std::span<const Grain> operands) const override;
  [[nodiscard]] std::vector<NodePtr> lower(std::span<const NodePtr> alike, const Box& region,
                                           Lowering& lowering) const override;
  [[nodiscard]] std::optional<PassRequest> pass_into(const std::shared_ptr<Sink>& sink,
                                                     const BlockLimits& limits) const override;
  [[nodiscard]] ConstBlock produce(Workspace& space, const Box& box) const override;

 private:
  [[nodiscard]] Box whole_along_axis(Box box) const;

  ReduceOp op_;
};

}  // namespace nxa
