#include "ops/times.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/bad_value.hpp"
#include "kernels/loops.hpp"
#include "ops/agreement.hpp"
#include "ops/arguments.hpp"
#include "ops/label_values.hpp"
#include "ops/state.hpp"

namespace nxa {
namespace {

constexpr std::array<std::string_view, 6> time_part_names{"year", "month",     "day",
                                                          "hour", "dayofyear", "season"};
constexpr double seconds_per_hour = 3600;

DateTime required_date(double time, const TimeUnits& units) {
  const std::optional<DateTime> instant = date_time_of(time, units);
  if (!instant) throw BadValue(compose("the time {} is no date", time));
  return *instant;
}

std::int64_t first_day_of(const Date& date, int month, Calendar calendar) {
  return *day_number({date.year, month, 1}, calendar);
}

std::int64_t part_of_date(const DateTime& instant, TimePart part, Calendar calendar) {
  switch (part) {
    case TimePart::year: return instant.date.year;
    case TimePart::month: return instant.date.month;
    case TimePart::day: return instant.date.day;
    case TimePart::hour: return std::int64_t(instant.second / seconds_per_hour);
    case TimePart::dayofyear: return instant.day - first_day_of(instant.date, 1, calendar) + 1;
    case TimePart::season: break;
  }
  return instant.date.month % 12 / 3 + 1;
}

/// Of a month, a season or a year.
std::int64_t first_day_of_period(const Date& date, TimePart part, Calendar calendar) {
  if (part != TimePart::season) {
    return first_day_of(date, part == TimePart::year ? 1 : date.month, calendar);
  }
  if (date.month >= 3) return first_day_of(date, date.month / 3 * 3, calendar);
  return first_day_of(date_of(first_day_of(date, 1, calendar) - 1, calendar), 12, calendar);
}

bool is_period(Period period) {
  // With more, the hours would overflow long after they pass all dates.
  constexpr std::int64_t most = std::int64_t{1} << 40;
  const bool takes_count = period.part == TimePart::hour || period.part == TimePart::day;
  return period.part != TimePart::dayofyear && period.count >= 1 &&
         period.count <= (takes_count ? most : 1);
}

[[noreturn]] void fail_period(std::string_view text) {
  ops::fail_in("every",
               "'{}' is no period; use hour, day, month, season or year, or a count of hours or "
               "days, as in \"6 hours\"",
               text);
}

}  // namespace

std::string_view ops::name_of(TimePart part) { return time_part_names[std::size_t(part)]; }

std::optional<TimePart> ops::time_part_named(std::string_view name) {
  const auto* found = std::ranges::find(time_part_names, name);
  if (found == time_part_names.end()) return std::nullopt;
  return TimePart(found - time_part_names.begin());
}

ops::Periods::Periods(const TimeUnits& units, Period period, double earliest)
    : units_(units), period_(period), first_day_(required_date(earliest, units).day) {
  if (!is_period(period)) fail_period(fmt::format("{} {}", period.count, name_of(period.part)));
}

double ops::Periods::start_of(double time) const {
  const DateTime instant = required_date(time, units_);
  if (period_.part != TimePart::hour && period_.part != TimePart::day) {
    return time_of(first_day_of_period(instant.date, period_.part, units_.calendar), 0, units_);
  }
  const std::int64_t hours = period_.count * (period_.part == TimePart::day ? 24 : 1);
  const std::int64_t hour =
      (instant.day - first_day_) * 24 + part_of_date(instant, TimePart::hour, units_.calendar);
  return time_of(first_day_, double(hour - hour % hours) * seconds_per_hour, units_);
}

Period parse_period(std::string_view text) {
  Period period;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), period.count);
  std::string_view word = error == std::errc() ? std::string_view(rest, text.end()) : text;
  while (word.starts_with(' ')) word.remove_prefix(1);
  if (word.ends_with('s')) word.remove_suffix(1);
  const std::optional<TimePart> part = ops::time_part_named(word);
  if (!part || !is_period({*part, period.count})) fail_period(text);
  return {*part, period.count};
}

Expr time_part(const Expr& a, TimePart part) {
  const std::string_view name = ops::name_of(part);
  const std::optional<TimeUnits> units = ops::time_units_of(a);
  if (!units || kind_of(a.dtype()) == Kind::complex) {
    fail(
        "{}: takes times, which are real numbers with units such as \"days since 1850-01-01\" in "
        "a CF calendar; this array has {}",
        name, ops::time_units_text(a));
  }
  const auto convert = [part, units = *units](const std::byte* times, std::byte* parts,
                                              std::int64_t count) {
    for (std::int64_t i = 0; i < count; ++i) {
      const DateTime instant = required_date(elements_at<double>(times)[i], units);
      elements_at<std::int64_t>(parts)[i] = part_of_date(instant, part, units.calendar);
    }
  };
  const std::optional<Expr> missing = ops::missing_of(a);
  const Expr times = cast(bare(a), Dtype::float64);
  const NodePtr parts = graph::apply(
      node_of(missing ? where(*missing, 0, times) : times), Dtype::int64,
      fmt::format("{} of {} in {}", name, ops::units_of(a), int(units->calendar)), convert);
  // No attribute of a time is true of its part.
  const ops::Meaning meaning{
      .name = std::string(name), .masked = missing.has_value(), .missing = missing};
  return ops::computed(name, parts, {ops::labels_of(a), std::make_shared<ops::Meaning>(meaning)});
}

std::string ops::time_units_text(const Expr& values) {
  if (units_of(values).empty()) return "no units";
  const std::string calendar = calendar_of(values);
  return fmt::format("the units '{}'{}", units_of(values),
                     calendar.empty() ? "" : fmt::format(" and the calendar '{}'", calendar));
}

}  // namespace nxa
