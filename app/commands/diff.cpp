#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "app/cli/command.hpp"
#include "app/cli/whole_file.hpp"
#include "app/report/json.hpp"
#include "app/report/table.hpp"
#include "app/report/words.hpp"
#include "array/axes.hpp"
#include "attributes/conventions.hpp"
#include "base/brief_list.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "formats/files/formats.hpp"
#include "formats/files/stretches.hpp"
#include "formats/raw/raw.hpp"
#include "kernels/number_text.hpp"
#include "measure/difference.hpp"

namespace nxa::app {
namespace {

constexpr int gap_digits = 3;
constexpr std::string_view values_differ = "the values differ";

/// One of the two inputs.
struct Side {
  Side(const std::string& text, const Arguments& arguments, const Options& options)
      : input(open_operand(text, arguments, options)),
        top(input.name.value_or("")),
        contents(list_contents(input)) {}

  [[nodiscard]] std::string label() const { return input.label(top); }

  /// Counted from the chosen group.
  [[nodiscard]] std::string name_of(const ArrayInfo& array) const {
    return top.empty() ? array.name
                       : array.name.substr(std::min(array.name.size(), top.size() + 1));
  }

  [[nodiscard]] bool has_one_array() const {
    return contents.arrays.size() == 1 &&
           std::ranges::none_of(contents.unsupported, &Unsupported::numeric);
  }

  /// Whether it is an array, rather than a group that holds one.
  [[nodiscard]] bool is_array() const { return has_one_array() && contents.arrays[0].name == top; }

  Input input;
  std::string top;
  Contents contents;
};

/// The flags as they apply to operand `number`. Those for raw files pass over a file of another
/// suffix, so that it can be compared with a raw one.
Arguments arguments_of_side(Arguments arguments, std::size_t number) {
  const auto is_raw = [&](std::size_t side) {
    return format_of_suffix(arguments.operands[side]) == &raw_format;
  };
  if (!arguments.has(flags::from) && !is_raw(number) && is_raw(1 - number)) {
    for (const Flag* flag : flags::raw) arguments.given.erase(flag);
  }
  return arguments;
}

struct Comparison {
  std::string name;
  const ArrayInfo* a = nullptr;  ///< Null if only the other side has the name.
  const ArrayInfo* b = nullptr;

  Dtype a_dtype{};  ///< From here on, after -e.
  Dtype b_dtype{};
  Dims shape;
  std::optional<Difference> values;  ///< Nothing unless the shapes are the same.
  std::string reason;                ///< Empty if they are equal.

  [[nodiscard]] bool has_both() const { return a != nullptr && b != nullptr; }
};

/// Narrows both sides to what is compared. A pattern need only fit one of them.
void select(Side& a, Side& b, const Arguments& arguments, const Options& options) {
  const Selection selection = selection_of(arguments);
  for (const std::string& glob : selection.include) {
    const Selection one{{glob}};
    const Contents in_a = one.filter(a.input, a.contents);
    if (in_a.arrays.empty() && in_a.unsupported.empty()) one.require_matches(b.input, b.contents);
  }
  for (const auto& [side, other] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    // The patterns may be there to choose a single array's partner, whose name is another.
    const bool has_partner = side->is_array() && !other->is_array() &&
                             selection.filter(other->input, other->contents).arrays.size() == 1;
    if (!has_partner) side->contents = selection.filter(side->input, std::move(side->contents));
    require_readable(side->input, side->contents);
    const std::vector<Unsupported>& skipped = side->contents.unsupported;
    if (skipped.empty()) continue;
    if (skipped[0].name == side->top && side->contents.arrays.empty()) {
      fail("{}: cannot compare it: {}", side->label(), skipped[0].reason);
    }
    BriefList names;
    for (const Unsupported& object : skipped) {
      names.add(fmt::format("{} ({})", object.name, object.reason));
    }
    options.on_warning(
        fmt::format("{}: only numbers are compared, not {}", side->input.label(), names.text()));
  }
}

/// In name order.
std::vector<Comparison> pair_up(Side& a, Side& b, const Arguments& arguments,
                                const Options& options) {
  const bool single = (a.has_one_array() && b.has_one_array()) || a.is_array() || b.is_array();
  for (const auto& [one, many] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    const std::vector<ArrayInfo> arrays =
        selection_of(arguments).filter(many->input, many->contents).arrays;
    if (!one->is_array() || arrays.size() < 2 || arrays[0].name == many->top) continue;
    fail("{} is one array, but {} holds {}; choose one, as in {}", one->label(), many->label(),
         arrays.size(), label_of(many->input.path, arrays[0].name));
  }
  select(a, b, arguments, options);
  if (a.contents.arrays.empty() && b.contents.arrays.empty()) {
    fail("there is nothing to compare: no numeric array is selected in {} or {}", a.label(),
         b.label());
  }
  if (std::ranges::none_of(b.contents.arrays,
                           [&](auto& of_b) { return of_b.dtype == b.input.dtype; })) {
    check_dtype_applied(a.input, a.contents.arrays, arguments);
  }
  if (single && a.has_one_array() && b.has_one_array()) {
    const Side& side = a.contents.arrays[0].name.empty() ? b : a;
    const ArrayInfo& named = side.contents.arrays[0];
    return {{side.is_array() ? named.name : side.name_of(named), a.contents.arrays.data(),
             b.contents.arrays.data()}};
  }
  std::map<std::string, Comparison> by_name;
  for (const ArrayInfo& array : a.contents.arrays) by_name[a.name_of(array)].a = &array;
  for (const ArrayInfo& array : b.contents.arrays) by_name[b.name_of(array)].b = &array;
  std::vector<Comparison> pairs;
  pairs.reserve(by_name.size());
  for (const auto& [name, pair] : by_name) pairs.push_back({name, pair.a, pair.b});
  return pairs;
}

/// Equal stored values may then mean different things.
void warn_of_packing_differences(const std::vector<Comparison>& pairs, const Side& a, const Side& b,
                                 const Options& options) {
  BriefList differences;
  for (const Comparison& pair : pairs) {
    if (!pair.has_both()) continue;
    for (const std::string& name : packing_differences(pair.a->attributes, pair.b->attributes)) {
      differences.add(pair.name.empty() ? name : fmt::format("{} of '{}'", name, pair.name));
    }
  }
  if (differences.empty()) return;
  options.on_warning(fmt::format(
      "{} and {} differ in {}; the values are compared as stored, unless --unpack is given",
      a.label(), b.label(), differences.text()));
}

Tolerance tolerance_of(const Arguments& arguments) {
  const Tolerance tolerance{arguments.number(flags::atol).value_or(0),
                            arguments.number(flags::rtol).value_or(0),
                            arguments.integer(flags::ulp)};
  if (tolerance.atol < 0 || tolerance.rtol < 0 || tolerance.ulps.value_or(0) < 0) {
    fail("a tolerance cannot be negative");
  }
  return tolerance;
}

void compare(Comparison& pair, const Expr& a, const Expr& b, const Tolerance& tolerance,
             bool same_dtype, const Options& options) {
  pair.a_dtype = a.dtype();
  pair.b_dtype = b.dtype();
  pair.shape = a.shape();
  if (a.shape() != b.shape()) {
    pair.reason = fmt::format("the shapes differ: {} and {}", a.shape(), b.shape());
    return;
  }
  pair.values = compare_values(a, b, tolerance, options);
  if (same_dtype && a.dtype() != b.dtype()) {
    pair.reason = fmt::format("the dtypes differ: {} and {}", a.dtype(), b.dtype());
  } else if (pair.values->mismatches > 0) {
    pair.reason = values_differ;
  }
}

bool is_equal(const Comparison& pair) { return pair.has_both() && pair.reason.empty(); }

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
        {"equal", is_equal(pair)},
        {"reason", is_equal(pair) ? Json() : Json(pair.reason)},
        {"mismatches", values ? Json(values->mismatches) : Json()},
        {"max_abs", values ? Json(values->max_abs) : Json()},
        {"max_rel", values ? Json(values->max_rel) : Json()},
        {"worst_index",
         values && values->worst ? Json(unravel(values->worst->number, pair.shape)) : Json()},
    }));
  }
  const Json report = Json::object({{"equal", std::ranges::all_of(pairs, is_equal)},
                                    {"only_in_a", Json::list(only_in_a)},
                                    {"only_in_b", Json::list(only_in_b)},
                                    {"arrays", Json::list(arrays)}});
  print_line(report.text());
}

std::string element_text(Dtype dtype, const std::byte* element) {
  std::string text;
  NumberText(dtype, NumberStyle::plain).append(element, text);
  return text;
}

/// Nothing if the values are the very same.
std::optional<Table::Row> row_of(const Comparison& pair, const Side& a, const Side& b) {
  Table::Row row{.cells = {pair.name}, .remark = pair.reason};
  if (!pair.has_both()) row.remark = "only in " + (pair.a != nullptr ? a : b).label();
  if (!pair.values || pair.values->max_abs == 0) {
    return row.remark.empty() ? std::nullopt : std::optional(row);
  }
  const auto& [mismatches, max_abs, max_rel, worst] = *pair.values;
  row.cells.insert(row.cells.end(),
                   {fmt::format("{} of {}", grouped(mismatches), grouped(product(pair.shape))),
                    rounded(max_abs, gap_digits), rounded(max_rel, gap_digits)});
  if (worst) {
    row.cells.insert(row.cells.end(), {to_string(unravel(worst->number, pair.shape)),
                                       element_text(pair.a_dtype, worst->a.data()),
                                       element_text(pair.b_dtype, worst->b.data())});
  }
  if (row.remark == values_differ) row.remark.clear();
  return row;
}

void print_comparisons(const std::vector<Comparison>& pairs, const Side& a, const Side& b) {
  constexpr auto right = Table::Align::right;
  Table table({{.title = "name", .style = Style::cyan},
               {"mismatches", right},
               {"max abs", right},
               {"max rel", right},
               {"worst at"},
               {"a", right},
               {"b", right}});
  for (const Comparison& pair : pairs) {
    if (auto row = row_of(pair, a, b)) table.add(*std::move(row));
  }
  table.print();
  if (!table.empty()) print_line();
  const std::int64_t different = std::ssize(pairs) - std::ranges::count_if(pairs, is_equal);
  const std::string all = counted(std::ssize(pairs), "array");
  if (different > 0) {
    print_wrapped(fmt::format("different: {} of {}", grouped(different), all), Style::red);
  } else {
    print_wrapped(fmt::format("equal{}: {}", table.empty() ? "" : " within tolerance", all),
                  Style::green);
  }
}

int diff(const Arguments& arguments, const Options& options) {
  const Tolerance tolerance = tolerance_of(arguments);
  check_standard_input_is_read_once(arguments.operands, arguments);
  const EachArray evaluated(arguments, options);
  Side a(arguments.operands[0], arguments_of_side(arguments, 0), options);
  Side b(arguments.operands[1], arguments_of_side(arguments, 1), options);
  std::vector<Comparison> pairs = pair_up(a, b, arguments, options);
  warn_of_packing_differences(pairs, a, b, options);

  Stretches stretches(options, bytes_of(a.contents) + bytes_of(b.contents));
  for (Comparison& pair : pairs) {
    if (!pair.has_both()) continue;
    const Expr of_a = evaluated(open_listed(a.input, *pair.a)).values;
    const Expr of_b = evaluated(open_listed(b.input, *pair.b)).values;
    compare(pair, of_a, of_b, tolerance, arguments.has(flags::same_dtype),
            stretches.next(bytes_of(*pair.a) + bytes_of(*pair.b)));
  }
  a.input.finish();
  b.input.finish();
  arguments.has(flags::json) ? print_comparisons_as_json(pairs) : print_comparisons(pairs, a, b);
  return std::ranges::all_of(pairs, is_equal) ? exit_success : exit_found;
}

}  // namespace

const Command diff_command{
    .name = "diff",
    .usage = "A B",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "Compare the values of two arrays, groups or files, of any formats.",
    .detail =
        "Equal values match, whatever their dtypes, and NaN matches NaN. Different shapes, and "
        "names on one side only, are differences; attributes are not compared. Two single arrays "
        "are compared whatever their names. -e applies to both sides.\n"
        "The exit status is 0 if all is equal and 1 if not. It is 2 if there is nothing to "
        "compare, or if a numeric array cannot be read.",
    .flags =
        with_input_flags({&flags::atol, &flags::rtol, &flags::ulp, &flags::same_dtype, &flags::json,
                          &flags::pipeline, &flags::with, &flags::include, &flags::exclude}),
    .examples = {"nxa diff a.npy b.npy --rtol 1e-6", "nxa diff run.h5:/grid/temp a.npy --ulp 2"},
    .run = diff,
};

}  // namespace nxa::app
