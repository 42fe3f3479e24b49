#include <algorithm>
#include <array>
#include <map>

#include "app/cli/command.hpp"
#include "app/cli/spelling.hpp"
#include "app/cli/whole_file.hpp"
#include "app/report/json.hpp"
#include "app/report/table.hpp"
#include "app/report/words.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "formats/files/stretches.hpp"
#include "formats/files/unpack.hpp"
#include "measure/summary.hpp"

namespace nxa::app {
namespace {

constexpr int summary_digits = 5;

struct Summarized {
  Dtype dtype{};
  Summary summary;
};
using Summaries = std::map<std::string, Summarized>;

/// An element's own value, written as its dtype's are.
Json extreme_json(long double value, Dtype dtype) {
  if (kind_of(dtype) <= Kind::integer) {
    return value < 0 ? Json(static_cast<std::int64_t>(value))
                     : Json(static_cast<std::uint64_t>(value));
  }
  const bool narrow = kind_of(dtype) == Kind::floating && dtype != Dtype::float64;
  return narrow ? Json(static_cast<float>(value)) : Json(static_cast<double>(value));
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

/// What the flags select, which must be something, and all readable.
Contents summarized_part(const Input& input, Contents contents, const Arguments& arguments) {
  contents = selection_of(arguments).of(input, std::move(contents));
  require_readable(input, contents);
  if (contents.arrays.empty()) {
    const auto& others = contents.unsupported;
    fail("{}: there is no numeric array to summarise{}", input.label(input.name.value_or("")),
         others.size() == 1 ? ", only " + spelled(others[0].reason) : "");
  }
  check_dtype_applied(input, contents.arrays, arguments);
  return contents;
}

int stats(const Arguments& arguments, const Options& options) {
  const std::string text = arguments.operand(0).value_or("-");
  check_standard_input_is_read_once({&text, 1}, arguments);
  const EachArray evaluated(arguments, options);
  const Input input = open_operand(text, arguments, options);
  Summaries summaries;
  const auto add = [&](const OpenArray& array, const Options& how) {
    const auto [values, computed] = evaluated(array);
    if (!computed) warn_of_packing(array, "the summary is of", warn_of(options));
    summaries[array.info.name] = {values.dtype(), summarize(values, how)};
  };

  if (input.is_stream) {
    const Selection selection = selection_of(arguments);
    Stretches stretches(options, 0);
    const Contents all = walk_contents(input, [&](const OpenArray& array) {
      if (selection.takes(input, array.info.name)) add(array, stretches.next(bytes_of(array.info)));
    });
    summarized_part(input, all, arguments);
  } else {
    const Contents contents = summarized_part(input, list_contents(input), arguments);
    Stretches stretches(options, bytes_of(contents));
    for (const ArrayInfo& array : contents.arrays) {
      add(open_listed(input, array), stretches.next(bytes_of(array)));
    }
  }
  input.finish();
  arguments.has(flags::json) ? print_summaries_as_json(summaries) : print_summaries(summaries);
  return exit_success;
}

}  // namespace

const Command stats_command{
    .name = "stats",
    .usage = "[INPUT]",
    .most_operands = 1,
    .summary = "Summarise each array of a file, in one pass.",
    .detail =
        "min, max, mean and std are of the finite values, and of magnitudes for complex ones. "
        "The histogram runs from min to max; of over 65,536 elements it shows a sample, while "
        "all the numbers count every element. Without INPUT, the file is standard input.",
    .flags = with_input_flags(
        {&flags::json, &flags::pipeline, &flags::with, &flags::include, &flags::exclude}),
    .examples = {"nxa stats run.h5", "nxa stats a.npy -e 'x - y' -w y=b.npy --json"},
    .run = stats,
};

}  // namespace nxa::app
