// The groups that `by` and `every` ask for, whatever is then computed of each.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "engine/grouping.hpp"
#include "nxa/ops.hpp"
#include "ops/labels.hpp"

namespace nxa::ops {

struct Groups {
  std::vector<GroupedAxis> axes;

  /// The array's, with the labels of the groups along those axes.
  LabelsPtr labels;

  /// Whether a last group, which has no label, holds the elements that have none.
  bool has_rest = false;
};

/// Of `a`, along some of `axes`; of no axis if the options ask for none. Reads the labels that
/// decide them, and throws Error if those do not fit.
[[nodiscard]] Groups groups_of(std::string_view operation, const Expr& a, const Dims& axes,
                               const ReduceOptions& options);

/// The group of each index, as int64.
[[nodiscard]] Expr group_numbers(const Grouping& grouping);

}  // namespace nxa::ops
