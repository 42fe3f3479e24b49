// Whether arrays that meet are of the same units, and on the same grid.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "nxa/expr.hpp"

namespace nxa::ops {

/// "" if it has none.
[[nodiscard]] std::string units_of(const Expr& values);

[[nodiscard]] std::string calendar_of(const Expr& values);

/// Whether its units count from a date.
[[nodiscard]] bool is_date(const Expr& values);

[[nodiscard]] bool is_longitude(const Expr& values);

/// "units 'K' and 'degC'", if both have units and they differ, or their calendars do.
[[nodiscard]] std::optional<std::string> units_difference(const Expr& a, const Expr& b);

/// Throws Error if any two have such a difference.
void require_same_units(std::span<const Expr> operands);

/// If both are times of one calendar in different units: the same instants in those of `like`, as
/// float64. Else `values` as they are.
[[nodiscard]] Expr in_time_units_of(const Expr& values, const Expr& like);

/// The same, but those that are the instants of `like` are exactly equal to them.
[[nodiscard]] Expr as_instants_of(const Expr& values, const Expr& like);

/// Reads two coordinates: "at [2], 60.0 and 0.0". Nothing if they are equal once rounded to the
/// narrower dtype, or are the same instants.
[[nodiscard]] std::optional<std::string> label_difference(const Expr& a, const Expr& b);

/// Throws Error if there is one. `name` is the coordinate's.
void require_same_labels(const std::string& name, const Expr& a, const Expr& b);

}  // namespace nxa::ops
