#include "pipeline/table.hpp"

namespace nxa::pipeline {
namespace {

template <TimePart Part>
Operation time_row(std::string_view name, std::string_view summary, Example example) {
  return {.name = name,
          .group = Group::labels,
          .params = {operand("a", "times, with units such as \"hours since 1900-01-01\"")},
          .summary = summary,
          .detail = "Gives int64, in the calendar that the array's attribute names.",
          .examples = {example},
          .build = [](const Arguments& args) { return time_part(args[0], Part); }};
}

}  // namespace

std::vector<Operation> time_rows() {
  using enum TimePart;
  return {
      time_row<year>("year", "The year of each time.",
                     {R"([0, 366] | attr(units="days since 2020-01-01") | year)", "[2020, 2021]"}),
      time_row<month>("month", "The month of each time, from 1 to 12.",
                      {R"([30, 31] | attr(units="days since 2020-01-01") | month)", "[1, 2]"}),
      time_row<day>(
          "day", "The day of the month of each time.",
          {R"(29 | attr(units="days since 2020-02-01", calendar="360_day") | day)", "30"}),
      time_row<hour>("hour", "The hour of each time in UTC, from 0 to 23.",
                     {R"([0.25, 1.5] | attr(units="days since 2020-01-01") | hour)", "[6, 12]"}),
      time_row<dayofyear>("dayofyear", "The day of the year of each time, from 1.",
                          {R"(0 | attr(units="days since 2020-12-31") | dayofyear)", "366"}),
      time_row<season>("season", "The season of each time: 1 for December to February, up to 4.",
                       {R"([0, 91] | attr(units="days since 2019-12-01") | season)", "[1, 2]"}),
  };
}

}  // namespace nxa::pipeline
