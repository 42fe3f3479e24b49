// Reading the labels of an axis.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "attributes/time_units.hpp"
#include "nxa/expr.hpp"

namespace nxa::ops {

/// The coordinate that labels `axis` alone: the one that is named like it, else a scale of it.
[[nodiscard]] std::optional<Expr> index_of(const Expr& array, int axis);

/// A coordinate of text that labels `axis` alone, by preference one that CF says identifies it.
[[nodiscard]] std::optional<Expr> names_along(const Expr& array, int axis);

/// Nothing unless its values are times.
[[nodiscard]] std::optional<TimeUnits> time_units_of(const Expr& values);

/// How labels are read while an expression is built: on one thread, in little memory.
[[nodiscard]] inline Options label_reading() { return {.threads = 1, .memory = 16 << 20}; }

/// Evaluates an array that is small beside the data, such as a coordinate.
[[nodiscard]] Array read_now(const Expr& values);

/// In C order, rounded where they must be.
[[nodiscard]] std::vector<double> read_numbers(const Expr& values);

/// In C order. Times are ISO dates, with a time of day only if one of them has one.
[[nodiscard]] std::vector<std::string> label_texts(const Expr& coordinate);

}  // namespace nxa::ops
