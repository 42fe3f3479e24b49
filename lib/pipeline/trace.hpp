// Applying a pipeline, with all that the command reports about it.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "nxa/pipeline.hpp"

namespace nxa::pipeline {

struct Stage {
  std::string text;  ///< As written, from its first token to its last.
  Expr result;       ///< Its layout_of is C-contiguous unless it is a view.
  bool view = false;

  /// For a stage that is not a view: "axes 0 and 1 (strides 1 and 4) are not one run".
  std::string why_not_view;
};

struct Trace {
  std::vector<Stage> stages;  ///< The top-level ones; at least one.

  /// Whether only views (but bitcast) and storage operations lead from `x` to the result.
  bool keeps_attributes = false;

  /// The arrays, `x` among them, whose values are computed with, beyond being moved or cast.
  std::set<std::string> computes_on;

  [[nodiscard]] const Expr& result() const { return stages.back().result; }
};

/// As Pipeline::apply.
[[nodiscard]] Trace trace(const Pipeline& pipeline, const std::optional<Expr>& x,
                          const NamedArrays& named = {});

}  // namespace nxa::pipeline
