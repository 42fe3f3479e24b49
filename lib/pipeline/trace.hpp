// Applying a pipeline, with all that the command reports about it.
#pragma once

#include <optional>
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

  /// Whether it casts `x`, or anything that is computed from it, to a float.
  bool casts_input_to_float = false;

  [[nodiscard]] const Expr& result() const { return stages.back().result; }
};

/// As Pipeline::apply.
[[nodiscard]] Trace trace(const Pipeline& pipeline, const std::optional<Expr>& x,
                          const NamedArrays& named = {});

}  // namespace nxa::pipeline
