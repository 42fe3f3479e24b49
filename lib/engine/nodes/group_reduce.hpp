// A reduction with a result for each group of an axis. Only small groups are reduced along the way.
// Others get a pass over the operand in its own order, whatever the order of the groups.
#pragma once

#include <memory>
#include <vector>

#include "engine/grouping.hpp"
#include "engine/node.hpp"
#include "engine/run/job.hpp"

namespace nxa {

/// The results that a box of the operand adds to. An accumulator holds them as *rows*: one for each
/// group of the first grouped axis that the box meets.
struct GroupRows {
  struct Range {
    Grouping::Interval groups;
    std::int64_t row = 0;  ///< Of the first.
  };

  Box box;
  std::vector<Range> ranges;  ///< Increasing, and apart.
  Dims shape;                 ///< The rows, and then the result's other axes.

  [[nodiscard]] std::int64_t count() const { return shape[0]; }
  [[nodiscard]] std::int64_t length() const { return product(shape) / count(); }
  [[nodiscard]] std::int64_t row_of(std::int64_t group) const;
};

class GroupReduceNode final : public Node {
 public:
  GroupReduceNode(const NodePtr& operand, const Reduction& reduction, const Dims& axes,
                  std::vector<GroupedAxis> grouped);

  /// These count the operand's axes.
  [[nodiscard]] const Dims& reduced_axes() const { return reduced_axes_; }
  [[nodiscard]] const Dims& kept_axes() const { return kept_axes_; }
  [[nodiscard]] const std::vector<GroupedAxis>& grouped() const { return grouped_; }

  /// The result's axes in the order of an accumulator's.
  [[nodiscard]] const Dims& row_order() const { return row_order_; }

  [[nodiscard]] std::unique_ptr<HostAccumulator> accumulator() const;
  [[nodiscard]] std::int64_t bytes_per_result() const { return bytes_per_result_; }

  [[nodiscard]] GroupRows rows_of(const Box& box) const;

  /// Folds in `values`, which lie from index `first` on within the box of `rows`.
  void add(Workspace& space, Accumulator& accumulator, const GroupRows& rows,
           const ConstBlock& values, const Dims& first) const;

  /// What add takes for values of this shape.
  [[nodiscard]] Cost adding_cost(const Dims& shape) const;

  /// The results of an accumulator of that shape, with the node's order of axes.
  [[nodiscard]] Block finish(Workspace& space, const Accumulator& accumulator,
                             const Dims& shape) const;

  [[nodiscard]] std::string signature() const override;
  [[nodiscard]] NodePtr with_operands(std::vector<NodePtr> operands) const override;
  [[nodiscard]] NodeTraits traits() const override { return {.takes_axes_whole = true}; }
  [[nodiscard]] std::vector<Need> needs(const Box& box) const override;
  [[nodiscard]] Cost cost(const Box& box) const override;
  [[nodiscard]] Grain grain(std::span<const Grain> operands) const override;
  [[nodiscard]] bool needs_own_pass(const Box& region, const BlockLimits& limits) const override;
  [[nodiscard]] std::string pass_key(const Box& region) const override;
  [[nodiscard]] std::vector<NodePtr> lower(std::span<const NodePtr> alike, const Box& region,
                                           Lowering& lowering) const override;
  [[nodiscard]] ConstBlock produce(Workspace& space, const Box& box) const override;

 private:
  [[nodiscard]] int result_axis(const GroupedAxis& grouped) const;
  [[nodiscard]] std::string axes_signature() const;

  /// The results that are made along with `box`: all groups from its first to its last, or all that
  /// there are if they are not sorted.
  [[nodiscard]] Box hull_of(Box box) const;

  /// Where `box` lies in its hull.
  [[nodiscard]] Box within_hull(const Box& box) const;

  /// `values` has the accumulator's axes, the reduced ones, and then one for the runs of each
  /// grouped axis before the one of this number.
  void add_from(std::size_t number, Accumulator& accumulator, const GroupRows& rows,
                const ConstBlock& values, Dims first) const;

  Reduction reduction_;
  Dims reduced_axes_;
  Dims kept_axes_;
  std::vector<GroupedAxis> grouped_;
  Dims row_order_;
  std::int64_t bytes_per_result_;
};

struct GroupOutput {
  std::shared_ptr<const GroupReduceNode> node;
  std::shared_ptr<Sink> sink;  ///< Takes any box.
};

/// Reduces each of its roots, by the same groups, into an output. The domain cuts no group, and
/// `room` is the memory for the states of those that are under way.
[[nodiscard]] std::unique_ptr<Job> group_reduce_job(std::vector<GroupOutput> outputs, double room);

}  // namespace nxa
