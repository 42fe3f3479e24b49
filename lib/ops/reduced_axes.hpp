// What the options of any reduction make of its operand's axes.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "ops/groups.hpp"
#include "ops/state.hpp"

namespace nxa::ops {

/// Removes `axes`, which increase. It may append others.
using PlainReduction = std::function<Expr(const Expr& values, const Dims& axes)>;

/// Throws Error if there are weights or a ddof.
void refuse_sum_options(std::string_view operation, const ReduceOptions& options);

/// An axis is kept, reduced whole, or grouped. A reduction computes its *compact* values, which
/// lack the whole axes and have one index for each group, and hands them to result().
class ReducedAxes {
 public:
  /// Takes `axes`, `keepdims`, `by` and `every` of the options. Throws Error if they do not fit.
  ReducedAxes(std::string_view operation, const Expr& a, const ReduceOptions& options);

  [[nodiscard]] std::string_view operation() const { return operation_; }

  /// The whole axes and the grouped ones. Like the next two, they increase.
  [[nodiscard]] const Dims& all() const { return all_; }
  [[nodiscard]] const Dims& whole() const { return whole_; }
  [[nodiscard]] const std::vector<GroupedAxis>& grouped() const { return groups_.axes; }

  /// The compact values of `values`, which have the operand's rank, and its extents along the
  /// grouped axes.
  [[nodiscard]] Expr reduce(const Expr& values, const Reduction& reduction) const;

  /// The same for a reduction that cannot group. It is given the groups of each size together.
  [[nodiscard]] Expr reduce(const Expr& values, const PlainReduction& reduction) const;

  /// Each element's compact value, in a shape that broadcasts to the operand's.
  [[nodiscard]] Expr per_element(const Expr& compact) const;

  /// With the shape and labels that the options ask for. The mask of `meaning` is compact too.
  /// Further axes at the end stay there.
  [[nodiscard]] Expr result(const Expr& compact, MeaningPtr meaning) const;

 private:
  [[nodiscard]] Expr spread(const Expr& compact) const;
  [[nodiscard]] LabelsPtr labels(int rank) const;

  /// Adds the reduction to CF's `cell_methods`, if there is one, or drops that if it cannot tell
  /// it.
  [[nodiscard]] MeaningPtr with_cell_method(const MeaningPtr& meaning) const;

  std::string_view operation_;
  Expr operand_;
  bool keepdims_;
  Dims all_;
  Groups groups_;
  Dims whole_;
};

}  // namespace nxa::ops
