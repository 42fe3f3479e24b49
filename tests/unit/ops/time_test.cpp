// Dates as text. The expected values are cftime's; tests/interop compares with it at random.
#include <tuple>

#include "attributes/time_units.hpp"
#include "nxa/ops.hpp"
#include "support/catch.hpp"
#include "support/expr.hpp"
#include "support/random.hpp"

namespace nxa::test {
namespace {

struct Dated {
  std::string_view units;
  std::string_view calendar;
  double time;
  std::string_view text;
};

TEST_CASE("a time and its ISO text give each other") {
  const auto [units, calendar, time, text] = GENERATE(values<Dated>({
      {"days since 1582-10-04", "standard", 1, "1582-10-15T00:00:00"},
      {"days since 1582-10-04", "julian", 1, "1582-10-05T00:00:00"},
      {"days since 1582-10-15", "proleptic_gregorian", -1, "1582-10-14T00:00:00"},
      {"days since 1-1-1 0:0:0", "", 737'426.25, "2020-01-01T06:00:00"},
      {"days since 1-1-1", "gregorian", -1, "-0001-12-31T00:00:00"},
      {"days since 1-1-1", "proleptic_gregorian", -1, "0000-12-31T00:00:00"},
      {"hours since 1900-01-01T00:00:00Z", "noleap", 1416, "1900-03-01T00:00:00"},
      {"hours since 1900-01-01 00:00 -06:00", "all_leap", 1416, "1900-02-29T06:00:00"},
      {"Months since 2000-1-30", "360_day", 1, "2000-02-30T00:00:00"},
      {"milliseconds since 1970-01-01 UTC", "", -250, "1969-12-31T23:59:59.750000"},
      {"nanoseconds since 1970-01-01", "", 1'593'561'600e9, "2020-07-01T00:00:00"},
  }));
  CAPTURE(units, calendar);
  const TimeUnits parsed = parse_time_units(units, calendar).value();
  CHECK(iso_text(date_time_of(time, parsed).value(), true) == text);
  CHECK(parse_date(text, parsed).value().first == time);
  CHECK(parse_date(text, parsed).value().past == time);
}

TEST_CASE("a partial date is its whole period") {
  const auto days_of = [](std::string_view text, std::string_view calendar = "") {
    const auto span = parse_date(text, parse_time_units("days since 1582-10-01", calendar).value());
    return span ? span->past - span->first : 0;
  };
  CHECK(days_of("2020") == 366);
  CHECK(days_of("2020", "360_day") == 360);
  CHECK(days_of("2021-02") == 28);
  CHECK(days_of("2021-02", "all_leap") == 29);
  CHECK(days_of("2021-12") == 31);
  CHECK(days_of("2021-12-31") == 1);
  CHECK(days_of("1582") == 355);
  CHECK(days_of("1582-09") == 30);
  CHECK(days_of("1582-10") == 21);
  CHECK(days_of("-1") == 366);
  CHECK(days_of("-1-12") == 31);

  const TimeUnits units = parse_time_units("days since 2000-01-01", "").value();
  for (const char* text : {"1582-10-10", "0000", "2021-02-29", "2021-13", "2021-01-01T25:00",
                           "20210101", "July", ""}) {
    CAPTURE(text);
    CHECK_FALSE(parse_date(text, units));
  }
}

TEST_CASE("any instant is read back from its text") {
  const char* calendar =
      GENERATE("standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day");
  const TimeUnits units = parse_time_units("seconds since 1582-10-15 12:00", calendar).value();
  Random random(1);
  for (int round = 0; round < 2000; ++round) {
    const auto time = double(std::int64_t(random.bits()) >> (26 + round % 20));
    const std::string text = iso_text(date_time_of(time, units).value(), true);
    CAPTURE(calendar, text);
    REQUIRE(parse_date(text, units).value().first == time);
  }
}

TEST_CASE("periods") {
  const auto parsed = [](std::string_view text) {
    const Period period = parse_period(text);
    return std::tuple(period.part, period.count);
  };
  CHECK(parsed("season") == std::tuple(TimePart::season, 1));
  CHECK(parsed("6 hours") == std::tuple(TimePart::hour, 6));
  CHECK(parsed("1 day") == std::tuple(TimePart::day, 1));
  for (const char* text : {"2 months", "0 days", "-1 day", "dayofyear", "1.5 days", "6", "",
                           "99999999999999999999 days"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(parse_period(text), Error);
  }
}

TEST_CASE("only times have parts") {
  check_errors({
      {"[1, 2] | month", "this array has no units"},
      {"1 | attr(units=K) | year", "the units 'K'"},
      {R"(1 | attr(units="days since 2000-01-01", calendar=lunar) | day)", "calendar 'lunar'"},
      {R"([1, nan] | attr(units="days since 2000-01-01") | day)", "nan is no date"},
  });
}

}  // namespace
}  // namespace nxa::test
