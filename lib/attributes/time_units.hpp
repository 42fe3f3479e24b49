// Time as the CF conventions count it: "hours since 1900-01-01", in one of six calendars.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace nxa {

enum class Calendar { standard, proleptic_gregorian, julian, noleap, all_leap, day_360 };

/// Under any of its aliases, in any letter case. "" is the standard one.
[[nodiscard]] std::optional<Calendar> calendar_named(std::string_view name);

struct Date {
  std::int64_t year = 1;
  int month = 1;
  int day = 1;
};

/// Consecutive days have consecutive numbers. Nothing if the calendar has no such day.
[[nodiscard]] std::optional<std::int64_t> day_number(Date date, Calendar calendar);

struct TimeUnits {
  Calendar calendar{};
  double seconds = 1;  ///< In one unit.

  // The instant from which they count, in UTC.
  std::int64_t day = 0;
  double second = 0;

  friend bool operator==(const TimeUnits&, const TimeUnits&) = default;
};

/// Nothing unless `units` counts a fixed length of time from a date of a known calendar.
[[nodiscard]] std::optional<TimeUnits> parse_time_units(std::string_view units,
                                                        std::string_view calendar);

}  // namespace nxa
