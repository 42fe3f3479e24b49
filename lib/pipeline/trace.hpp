// Applying a pipeline, with all that the command reports about it.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "nxa/pipeline.hpp"
#include "pipeline/flow.hpp"

namespace nxa::pipeline {

struct Stage {
  std::string text;  ///< As written, from its first token to its last; then a group's member.
  Expr result;       ///< Its layout_of is C-contiguous unless it is a view.
  bool view = false;

  /// For a stage that is not a view: "axes 0 and 1 (strides 1 and 4) are not one run".
  std::string why_not_view;
};

struct Trace {
  Flow last;
  std::vector<Stage> stages;  ///< The top-level ones, and of a group one for each chosen array.

  /// Whether it casts the array `x`, or anything that is computed from it, to a float.
  bool casts_input_to_float = false;

  /// The members of a group that it casts to floats, which were of integers among floats.
  std::set<std::string> integers_cast;

  /// The text of each operation that has read its operands to learn its shape.
  std::vector<std::string> counted;

  [[nodiscard]] const Expr& result() const { return last.array(); }
};

using NamedFlows = std::map<std::string, Flow>;

/// As Pipeline::apply. With a `counterpart`, a named group stands for its array of that name,
/// unless a member is taken of it.
[[nodiscard]] Trace trace(const Pipeline& pipeline, const std::optional<Flow>& x,
                          const NamedFlows& named = {}, const Options& options = {},
                          const std::optional<std::string>& counterpart = {});

/// Whether applying it may evaluate its arrays, which must then bear being read again.
[[nodiscard]] bool may_count(const Pipeline& pipeline);

/// A cast that is meant for a model's weights would round the integers of these `arrays` too, such
/// as positions. Throws Error if there are any, unless `choice` says which arrays are meant.
void refuse_cast_of_integers(const std::set<std::string>& arrays, const Choice& choice);

}  // namespace nxa::pipeline
