// The axes that a call names, which only its operands can tell.
#pragma once

#include <string>
#include <vector>

#include "pipeline/program.hpp"

namespace nxa::pipeline {

/// The names in it that must be those of its operand's axes, or for `rename`, of its coordinates.
[[nodiscard]] std::vector<std::string> names_in(const Call& call);

/// Whether `operand` has what the call means by that name.
[[nodiscard]] bool knows(const Call& call, const Expr& operand, const std::string& name);

/// Without the names that `operand` lacks.
[[nodiscard]] Call narrowed(Call call, const Expr& operand);

/// With `operand` in place of its first name, for a call that has an `operand_instead`.
[[nodiscard]] Call with_operand(Call call, StepRef operand);

/// Throws Error if the call could mean the axis `x` of `operand` as well as the array.
void refuse_two_readings(const Call& call, const Expr& operand);

/// The arrays that it takes.
[[nodiscard]] std::vector<StepRef> operands_of(const Call& call);

/// Its result, once the names of its axes are numbers.
[[nodiscard]] Expr built(const Call& call, const Arguments::ArrayOf& array_of, Counting& counting);

}  // namespace nxa::pipeline
