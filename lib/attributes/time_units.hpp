// Time as the CF conventions count it: "hours since 1900-01-01", in one of six calendars.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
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

/// The inverse of that.
[[nodiscard]] Date date_of(std::int64_t day, Calendar calendar);

struct TimeUnits {
  Calendar calendar{};
  double seconds = 1;  ///< In one unit.

  // The instant from which they count, in UTC.
  std::int64_t day = 0;
  double second = 0;

  /// If not 0, a unit is so many of the calendar's months, and `seconds` only its mean length.
  int months = 0;

  friend bool operator==(const TimeUnits&, const TimeUnits&) = default;
};

/// Nothing unless `units` counts time from a date of a known calendar. Months and years are the
/// calendar's, as CDO writes and reads them.
[[nodiscard]] std::optional<TimeUnits> parse_time_units(std::string_view units,
                                                        std::string_view calendar);

struct DateTime {
  Date date;
  double second = 0;     ///< Of that day.
  std::int64_t day = 0;  ///< The number of that day.
};

/// To the microsecond. Nothing for NaN, or past a million years.
[[nodiscard]] std::optional<DateTime> date_time_of(double time, const TimeUnits& units);

/// The time of a day's start, and `second` more.
[[nodiscard]] double time_of(std::int64_t day, double second, const TimeUnits& units);

/// "2020-07-01", or "2020-07-01T06:00:00" with the fraction of a second if there is one.
[[nodiscard]] std::string iso_text(const DateTime& instant, bool with_time_of_day);

/// The times from `first` up to but without `past`. For one instant, the two are equal.
struct TimeSpan {
  double first = 0;
  double past = 0;
};

/// Of an ISO date: "2020" is that year, and "2020-07-01T06:00" one instant. Nothing if it is no
/// date of the calendar.
[[nodiscard]] std::optional<TimeSpan> parse_date(std::string_view text, const TimeUnits& units);

}  // namespace nxa
