// The parts and periods of times.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "attributes/time_units.hpp"
#include "nxa/ops.hpp"

namespace nxa::ops {

[[nodiscard]] std::string_view name_of(TimePart part);
[[nodiscard]] std::optional<TimePart> time_part_named(std::string_view name);

/// For an error about an array that is no time: "the units 'K'".
[[nodiscard]] std::string time_units_text(const Expr& values);

/// Time, cut into periods.
class Periods {
 public:
  /// They count from the midnight before `earliest`. Throws Error if there is no such period.
  Periods(const TimeUnits& units, Period period, double earliest);

  /// Of the period of `time`, in the same units. Throws Error if it is no date.
  [[nodiscard]] double start_of(double time) const;

 private:
  TimeUnits units_;
  Period period_;
  std::int64_t first_day_;
};

}  // namespace nxa::ops
