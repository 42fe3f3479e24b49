// Expressions as text, so that tests can be tables.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "nxa/expr.hpp"

namespace nxa::test {

/// The evaluated values as nested lists on one line: "[[1, 2], [3, 4]]", "2.0", "1.0-2.0j".
[[nodiscard]] std::string values_of(const Expr& expr);

/// The dtype and the values, as in "int8 [1, 2]", then "; warns" if the evaluation does.
[[nodiscard]] std::string described(const Expr& expr);

/// A pipeline without input, and what it is expected to give.
struct Case {
  std::string_view pipeline;
  std::string_view expected;
};

/// Checks that each result is described as expected.
void check_results(std::initializer_list<Case> cases);

/// Checks that each pipeline fails, with the expected text in its message.
void check_errors(std::initializer_list<Case> cases);

}  // namespace nxa::test
