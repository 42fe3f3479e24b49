#include "attributes/time_units.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <string>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"

namespace nxa {
namespace {

constexpr std::int64_t seconds_per_day = 86'400;

std::int64_t floor_div(std::int64_t a, std::int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

/// The days before `year`, from the start of year 1.
std::int64_t days_before(std::int64_t year, Calendar calendar) {
  const std::int64_t years = year - 1;
  switch (calendar) {
    case Calendar::noleap: return 365 * years;
    case Calendar::all_leap: return 366 * years;
    case Calendar::day_360: return 360 * years;
    // Its year 1 starts two days before the Gregorian one.
    case Calendar::julian: return 365 * years + floor_div(years, 4) - 2;
    default:
      return 365 * years + floor_div(years, 4) - floor_div(years, 100) + floor_div(years, 400);
  }
}

double days_in_mean_year(Calendar calendar) {
  return double(days_before(401, calendar) - days_before(1, calendar)) / 400;
}

int days_in(std::int64_t year, int month, Calendar calendar) {
  constexpr std::array lengths{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  if (calendar == Calendar::day_360) return 30;
  const bool is_leap = days_before(year + 1, calendar) - days_before(year, calendar) == 366;
  return lengths[month - 1] + (month == 2 && is_leap ? 1 : 0);
}

std::optional<double> seconds_in(std::string_view unit) {
  constexpr std::pair<std::string_view, double> units[] = {
      {" nanosecond nanoseconds ns ", 1e-9},
      {" microsecond microseconds microsec microsecs us ", 1e-6},
      {" millisecond milliseconds millisec millisecs msec msecs ms ", 1e-3},
      {" second seconds sec secs s ", 1},
      {" minute minutes min mins ", 60},
      {" hour hours hr hrs h ", 3600},
      {" day days d ", seconds_per_day},
      {" week weeks ", 7 * seconds_per_day},
  };
  const std::string word = ' ' + std::string(unit) + ' ';
  for (const auto& [names, seconds] : units) {
    if (names.find(word) != names.npos) return seconds;
  }
  return std::nullopt;
}

int months_in(std::string_view unit) {
  if (unit.ends_with('s')) unit.remove_suffix(1);
  return unit == "month" ? 1 : unit == "year" ? 12 : 0;
}

/// The day that is `count` months after the units' own, or the last of that month if it is shorter.
std::int64_t months_later(std::int64_t count, const TimeUnits& units) {
  const Date start = date_of(units.day, units.calendar);
  const std::int64_t month = start.month - 1 + count;
  Date date{start.year + floor_div(month, 12), int(month - floor_div(month, 12) * 12) + 1,
            start.day};
  const bool lacks_year_zero = !day_number({0, 1, 1}, units.calendar);
  if (lacks_year_zero && start.year > 0 && date.year <= 0) --date.year;
  if (lacks_year_zero && start.year < 0 && date.year >= 0) ++date.year;
  while (!day_number(date, units.calendar)) --date.day;
  return *day_number(date, units.calendar);
}

/// From the units' own instant. A fraction of a month is one of that month's days.
long double seconds_to(double time, const TimeUnits& units) {
  const double months = time * units.months;
  if (units.months == 0 || !(std::abs(months) < 12e6))
    return static_cast<long double>(time) * units.seconds;
  const auto whole = std::int64_t(std::floor(months));
  const std::int64_t first = months_later(whole, units);
  const long double days =
      first - units.day +
      (months - double(whole)) * static_cast<long double>(months_later(whole + 1, units) - first);
  return std::round(days * seconds_per_day);  // Such a fraction is far less exact.
}

/// The inverse of that, in months.
double months_to(double seconds, const TimeUnits& units) {
  const auto start_of = [&](std::int64_t month) {
    return double(months_later(month, units) - units.day) * seconds_per_day;
  };
  auto whole = std::int64_t(seconds / units.seconds * units.months);
  while (start_of(whole) > seconds) --whole;
  while (start_of(whole + 1) <= seconds) ++whole;
  return double(whole) + (seconds - start_of(whole)) / (start_of(whole + 1) - start_of(whole));
}

struct WrittenDate {
  Date date;
  int parts = 1;  ///< How many of year, month and day are written.
  bool has_time = false;
  double second = 0;  ///< From the start of that day in UTC.
};

/// Takes a date apart from its start.
class DateText {
 public:
  explicit DateText(std::string_view text) : rest_(text) {}

  /// Nothing unless that is all of the text.
  std::optional<WrittenDate> take_date() {
    skip_spaces();
    const bool is_negative = take("-");
    int year = 0;
    // "19700101" is a date too, but not in the year 19,700,101.
    if (!take_number(year) || year > 999'999) return std::nullopt;
    WrittenDate written{{.year = is_negative ? -year : year}};
    for (int* part : {&written.date.month, &written.date.day}) {
      if (!take("-") && !take("/")) break;
      if (!take_number(*part)) return std::nullopt;
      ++written.parts;
    }
    std::ignore = take("t") || take("_");
    skip_spaces();
    written.has_time = !rest_.empty() && std::isdigit(static_cast<unsigned char>(rest_[0])) != 0;
    const std::optional<double> second = take_time();
    if (!second) return std::nullopt;
    written.second = *second;
    skip_spaces();
    written.second -= take_zone();
    skip_spaces();
    return rest_.empty() ? std::optional(written) : std::nullopt;
  }

 private:
  bool take(std::string_view word) {
    const bool found = rest_.starts_with(word);
    if (found) rest_.remove_prefix(word.size());
    return found;
  }

  void skip_spaces() {
    while (take(" ")) {
    }
  }

  /// Without a sign. `number` stays as it is if there is none.
  template <class Number>
  bool take_number(Number& number) {
    if (rest_.starts_with('-')) return false;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), number);
    if (error == std::errc()) rest_ = {end, rest_.end()};
    return error == std::errc();
  }

  /// "6", "06:30" or "06:30:15.5", in seconds.
  std::optional<double> take_time() {
    int hour = 0;
    int minute = 0;
    double second = 0;
    std::ignore =
        take_number(hour) && take(":") && take_number(minute) && take(":") && take_number(second);
    if (hour > 24 || minute > 59 || !(second <= 60)) return std::nullopt;
    return hour * 3600.0 + minute * 60.0 + second;
  }

  /// "Z", "UTC", "+1", "-06:00" or "+0530": the seconds by which it is ahead.
  double take_zone() {
    std::ignore = take("z") || take("utc") || take("gmt");
    const bool is_behind = take("-");
    take("+");
    int hour = 0;
    int minute = 0;
    if (take_number(hour) && take(":")) take_number(minute);
    if (hour >= 100) minute = std::exchange(hour, hour / 100) % 100;
    return (hour * 3600.0 + minute * 60.0) * (is_behind ? -1 : 1);
  }

  std::string_view rest_;
};

}  // namespace

std::optional<Calendar> calendar_named(std::string_view name) {
  constexpr std::pair<std::string_view, Calendar> names[] = {
      {"", Calendar::standard},          {"standard", Calendar::standard},
      {"gregorian", Calendar::standard}, {"proleptic_gregorian", Calendar::proleptic_gregorian},
      {"julian", Calendar::julian},      {"noleap", Calendar::noleap},
      {"365_day", Calendar::noleap},     {"all_leap", Calendar::all_leap},
      {"366_day", Calendar::all_leap},   {"360_day", Calendar::day_360},
  };
  for (const auto& [known, calendar] : names) {
    if (lower_case(name) == known) return calendar;
  }
  return std::nullopt;
}

std::optional<std::int64_t> day_number(Date date, Calendar calendar) {
  if (calendar == Calendar::standard) {
    const std::tuple day(date.year, date.month, date.day);
    if (day >= std::tuple(1582, 10, 15)) return day_number(date, Calendar::proleptic_gregorian);
    return day <= std::tuple(1582, 10, 4) ? day_number(date, Calendar::julian) : std::nullopt;
  }
  if (calendar == Calendar::julian && date.year == 0) return std::nullopt;
  if (calendar == Calendar::julian && date.year < 0) ++date.year;
  if (date.month < 1 || date.month > 12) return std::nullopt;
  if (date.day < 1 || date.day > days_in(date.year, date.month, calendar)) return std::nullopt;
  std::int64_t number = days_before(date.year, calendar) + date.day - 1;
  for (int month = 1; month < date.month; ++month) number += days_in(date.year, month, calendar);
  return number;
}

Date date_of(std::int64_t day, Calendar calendar) {
  if (calendar == Calendar::standard) {
    const bool is_reformed = day >= *day_number({1582, 10, 15}, calendar);
    return date_of(day, is_reformed ? Calendar::proleptic_gregorian : Calendar::julian);
  }
  Date date{.year = std::int64_t(std::floor(double(day) / days_in_mean_year(calendar)))};
  while (days_before(date.year, calendar) > day) --date.year;
  while (days_before(date.year + 1, calendar) <= day) ++date.year;

  date.day = int(day - days_before(date.year, calendar)) + 1;
  while (date.day > days_in(date.year, date.month, calendar))
    date.day -= days_in(date.year, date.month++, calendar);
  if (calendar == Calendar::julian && date.year <= 0) --date.year;
  return date;
}

std::optional<DateTime> date_time_of(double time, const TimeUnits& units) {
  const long double seconds = seconds_to(time, units) + units.second;
  if (!(std::abs(seconds) < 1e6L * 366 * seconds_per_day)) return std::nullopt;
  std::int64_t whole = std::llrint(seconds);
  std::int64_t microseconds = std::llrint((seconds - whole) * 1e6L);
  // A fraction of a day that means a whole second seldom is one. cftime forgives as much.
  if (units.seconds >= 1 && std::abs(seconds - whole) < 1e-6L) microseconds = 0;
  if (microseconds < 0) {
    --whole;
    microseconds += 1'000'000;
  }
  const std::int64_t days = floor_div(whole, seconds_per_day);
  const double second = double(whole - days * seconds_per_day) + double(microseconds) / 1e6;
  return DateTime{date_of(units.day + days, units.calendar), second, units.day + days};
}

double time_of(std::int64_t day, double second, const TimeUnits& units) {
  const double seconds = double(day - units.day) * seconds_per_day + (second - units.second);
  if (units.months != 0) return months_to(seconds, units) / units.months;
  // A thousand is exact, and a thousandth is not.
  return units.seconds < 1 ? seconds * std::round(1 / units.seconds) : seconds / units.seconds;
}

std::string iso_text(const DateTime& instant, bool with_time_of_day) {
  const auto [year, month, day] = instant.date;
  std::string text =
      fmt::format("{}{:04}-{:02}-{:02}", year < 0 ? "-" : "", std::abs(year), month, day);
  if (!with_time_of_day) return text;
  const auto whole = int(instant.second);
  text += fmt::format("T{:02}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
  if (instant.second > whole)
    text += fmt::format(".{:06}", std::lround((instant.second - whole) * 1e6));
  return text;
}

std::optional<TimeSpan> parse_date(std::string_view text, const TimeUnits& units) {
  const std::string lower = lower_case(text);
  DateText rest(lower);
  const std::optional<WrittenDate> written = rest.take_date();
  const std::optional<std::int64_t> day =
      written ? day_number(written->date, units.calendar) : std::nullopt;
  if (!day) return std::nullopt;
  const double first = time_of(*day, written->second, units);
  if (written->has_time) return TimeSpan{first, first};

  // This many days after the start of a year or a month lie within the next one.
  const Date later = date_of(*day + (written->parts == 1 ? 366 : 31), units.calendar);
  const Date next{later.year, written->parts == 1 ? 1 : later.month};
  const std::int64_t past = written->parts == 3 ? *day + 1 : *day_number(next, units.calendar);
  return TimeSpan{first, time_of(past, written->second, units)};
}

std::optional<TimeUnits> parse_time_units(std::string_view units, std::string_view calendar) {
  const std::string lower = lower_case(units);
  const std::size_t since = lower.find(" since ");
  const std::optional<Calendar> known = calendar_named(calendar);
  if (since == lower.npos || !known) return std::nullopt;
  const std::size_t start = lower.find_first_not_of(' ');
  const std::string unit = lower.substr(start, lower.find(' ', start) - start);
  const int months = months_in(unit);
  const std::optional<double> seconds =
      months != 0 ? days_in_mean_year(*known) * seconds_per_day * months / 12 : seconds_in(unit);

  DateText text(std::string_view(lower).substr(since + 6));
  const std::optional<WrittenDate> epoch = text.take_date();
  const std::optional<std::int64_t> day = epoch ? day_number(epoch->date, *known) : std::nullopt;
  if (!seconds || !day) return std::nullopt;
  return TimeUnits{*known, *seconds, *day, epoch->second, *known == Calendar::day_360 ? 0 : months};
}

}  // namespace nxa
