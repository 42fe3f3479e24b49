#include "app/report/summaries.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "app/report/json.hpp"
#include "app/report/table.hpp"
#include "app/report/words.hpp"
#include "base/text.hpp"

namespace nxa::app {
namespace {

constexpr int summary_digits = 5;

/// An element's own value, written as its dtype's are.
Json extreme_json(long double value, Dtype dtype) {
  if (kind_of(dtype) <= Kind::integer) {
    return value < 0 ? Json(static_cast<std::int64_t>(value))
                     : Json(static_cast<std::uint64_t>(value));
  }
  const bool narrow = kind_of(dtype) == Kind::floating && dtype != Dtype::float64;
  return narrow ? Json(static_cast<float>(value)) : Json(static_cast<double>(value));
}

/// A bin that holds anything has at least the lowest bar.
std::string sparkline(const std::vector<std::int64_t>& counts) {
  constexpr std::array bars{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const std::int64_t most = std::ranges::max(counts);
  std::string line;
  for (const std::int64_t count : counts) {
    line += bars[count == 0 ? 0 : std::max<std::int64_t>(1, (16 * count + most) / (2 * most))];
  }
  return line;
}

}  // namespace

void print_summaries(const Summaries& summaries) {
  constexpr auto right = Table::Align::right;
  Table table({{.title = "name", .style = Style::cyan},
               {"count", right},
               {"nan", right},
               {"inf", right},
               {"zero", right},
               {"min", right},
               {"max", right},
               {"mean", right},
               {"std", right},
               {.title = "histogram", .style = Style::green}});
  for (const auto& [name, entry] : summaries) {
    const auto& [count, nan, inf, zero, finite] = entry.summary;
    const auto extreme = [&](long double value) {
      return kind_of(entry.dtype) <= Kind::integer ? extreme_json(value, entry.dtype).text()
                                                   : rounded(double(value), summary_digits);
    };
    std::vector<std::string> cells{name, grouped(count), grouped(nan), grouped(inf), grouped(zero)};
    if (finite) {
      cells.insert(
          cells.end(),
          {extreme(finite->min), extreme(finite->max), rounded(finite->mean, summary_digits),
           rounded(finite->deviation, summary_digits), sparkline(finite->histogram)});
    }
    table.add_row(std::move(cells));
  }
  table.print();
}

void print_summaries_as_json(const Summaries& summaries) {
  std::vector<Json> arrays;
  for (const auto& [name, entry] : summaries) {
    const auto& [count, nan, inf, zero, finite] = entry.summary;
    arrays.push_back(Json::object({
        {"name", name},
        {"count", count},
        {"nan", nan},
        {"inf", inf},
        {"zero", zero},
        {"min", finite ? extreme_json(finite->min, entry.dtype) : Json()},
        {"max", finite ? extreme_json(finite->max, entry.dtype) : Json()},
        {"mean", finite ? Json(finite->mean) : Json()},
        {"std", finite ? Json(finite->deviation) : Json()},
    }));
  }
  print_line(Json::object({{"arrays", Json::list(arrays)}}).text());
}

}  // namespace nxa::app
