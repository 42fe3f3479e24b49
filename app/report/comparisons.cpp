#include "app/report/comparisons.hpp"

#include <algorithm>

#include "app/report/json.hpp"
#include "app/report/table.hpp"
#include "app/report/words.hpp"
#include "array/axes.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "kernels/number_text.hpp"

namespace nxa::app {
namespace {

constexpr int gap_digits = 3;
constexpr int cosine_digits = 7;

std::string element_text(Dtype dtype, const std::byte* element) {
  std::string text;
  NumberText(dtype, NumberStyle::plain).append(element, text);
  return text;
}

/// Nothing if the values are the very same.
std::optional<Table::Row> row_of(const Comparison& pair, const Group& a, const Group& b) {
  Table::Row row{.cells = {pair.name}, .remark = pair.reason};
  if (!pair.has_both()) row.remark = "only in " + (pair.a != nullptr ? a : b).label();
  if (!pair.values || pair.values->max_abs == 0) {
    return row.remark.empty() ? std::nullopt : std::optional(row);
  }
  const auto& [mismatches, max_abs, max_rel, worst, rms, cosine] = *pair.values;
  row.cells.insert(
      row.cells.end(),
      {fmt::format("{} of {}", grouped(mismatches), grouped(product(pair.shape))),
       rounded(max_abs, gap_digits), rounded(max_rel, gap_digits),
       rms ? rounded(*rms, gap_digits) : "", cosine ? rounded(*cosine, cosine_digits) : ""});
  if (worst) {
    row.cells.insert(row.cells.end(), {to_string(unravel(worst->number, pair.shape)),
                                       element_text(pair.a_dtype, worst->a.data()),
                                       element_text(pair.b_dtype, worst->b.data())});
  }
  if (row.remark == values_differ) row.remark.clear();
  return row;
}

}  // namespace

void print_comparisons(const std::vector<Comparison>& pairs, const Group& a, const Group& b) {
  constexpr auto right = Table::Align::right;
  Table table({{.title = "name", .style = Style::cyan},
               {"mismatches", right},
               {"max abs", right},
               {"max rel", right},
               {"rms", right},
               {"cosine", right},
               {"worst at"},
               {"a", right},
               {"b", right}});
  for (const Comparison& pair : pairs) {
    if (auto row = row_of(pair, a, b)) table.add(*std::move(row));
  }
  table.print();
  if (!table.empty()) print_line();
  const std::int64_t different =
      std::ssize(pairs) - std::ranges::count_if(pairs, &Comparison::is_equal);
  const std::string all = counted(std::ssize(pairs), "array");
  if (different > 0) {
    print_wrapped(fmt::format("different: {} of {}", grouped(different), all), Style::red);
  } else {
    print_wrapped(fmt::format("equal{}: {}", table.empty() ? "" : " within tolerance", all),
                  Style::green);
  }
}

void print_comparisons_as_json(const std::vector<Comparison>& pairs) {
  std::vector<Json> only_in_a, only_in_b, arrays;
  for (const Comparison& pair : pairs) {
    if (!pair.has_both()) {
      (pair.a != nullptr ? only_in_a : only_in_b).emplace_back(pair.name);
      continue;
    }
    const std::optional<Difference>& values = pair.values;
    arrays.push_back(Json::object({
        {"name", pair.name},
        {"equal", pair.is_equal()},
        {"reason", pair.is_equal() ? Json() : Json(pair.reason)},
        {"mismatches", values ? Json(values->mismatches) : Json()},
        {"max_abs", values ? Json(values->max_abs) : Json()},
        {"max_rel", values ? Json(values->max_rel) : Json()},
        {"rms", values ? Json(values->rms) : Json()},
        {"cosine", values ? Json(values->cosine) : Json()},
        {"worst_index",
         values && values->worst ? Json(unravel(values->worst->number, pair.shape)) : Json()},
    }));
  }
  const Json report = Json::object({{"equal", std::ranges::all_of(pairs, &Comparison::is_equal)},
                                    {"only_in_a", Json::list(only_in_a)},
                                    {"only_in_b", Json::list(only_in_b)},
                                    {"arrays", Json::list(arrays)}});
  print_line(report.text());
}

}  // namespace nxa::app
