#pragma once

#include <optional>

#include "engine/graph.hpp"
#include "nxa/expr.hpp"

namespace nxa {

/// What is written for an expression.
struct StoredForm {
  NodePtr elements;
  std::optional<Layout> view;  ///< As in ArraySpec.
};

/// The elements in C order, or with `keep_layout` those that keep_view() copies, along one axis.
[[nodiscard]] StoredForm stored_form(const Expr& expr, bool keep_layout);

}  // namespace nxa
