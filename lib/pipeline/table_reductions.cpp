#include "ops/arguments.hpp"
#include "ops/state.hpp"
#include "ops/times.hpp"
#include "pipeline/table.hpp"

namespace nxa::pipeline {
namespace {

using enum ParamType;

decltype(ReduceOptions::by) by_of(const Arguments& args) {
  if (const auto labels = args.find_array("by")) return *labels;
  const auto word = args.find<std::string>("by");
  if (!word && !args.find<std::int64_t>("by")) return std::nullopt;
  if (const auto part = ops::time_part_named(word.value_or(""))) return *part;
  ops::fail_in("by", "by takes year, month, day, hour, dayofyear, season, or an array of labels");
}

decltype(ReduceOptions::every) every_of(const Arguments& args) {
  if (const auto count = args.find<std::int64_t>("every")) return *count;
  if (const auto text = args.find<std::string>("every")) return parse_period(*text);
  if (!args.find_array("every")) return std::nullopt;
  ops::fail_in("every", "every takes a period or an integer; to group by an array, use by");
}

ReduceOptions reduce_options(const Arguments& args) {
  ReduceOptions options{.axes = args.find<Dims>("axis"),
                        .keepdims = args.get<bool>("keepdims"),
                        .skipna = args.find<bool>("skipna"),
                        .by = by_of(args),
                        .every = every_of(args),
                        .weights = args.find_array("weights")};
  if (const auto axis = args.find<std::int64_t>("axis")) options.axes = Dims{*axis};
  if (const auto ddof = args.find<Expr>("ddof")) {
    options.ddof = ops::real_of(ops::literal_of(*ddof)->numbers[0]);
  }
  return options;
}

template <Expr (*Function)(const Expr&, const ReduceOptions&)>
Expr reduction(const Arguments& args) {
  return Function(args[0], reduce_options(args));
}

Expr build_quantile(const Arguments& args) {
  const Expr given = args.get<Expr>("q");
  std::vector<double> q;
  for (const ops::Number& each : ops::literal_of(given)->numbers) q.push_back(ops::real_of(each));
  return given.rank() == 0 ? quantile(args[0], q[0], reduce_options(args))
                           : quantiles(args[0], q, reduce_options(args));
}

template <Expr (*Function)(const Expr&, std::int64_t)>
Expr along_axis(const Arguments& args) {
  return Function(args[0], args.get<std::int64_t>("axis"));
}

template <Expr (*Function)(const Expr&, std::optional<std::int64_t>)>
Expr scan(const Arguments& args) {
  return Function(args[0], args.find<std::int64_t>("axis"));
}

constexpr Param reduced_axes =
    optional_main("axis", ParamType::axes, "the axes to reduce; all by default");
constexpr Param one_axis =
    optional_main("axis", ParamType::axis, "one axis; without it, a is flattened");
constexpr Param keepdims = option(
    "keepdims", flag, "false",
    "leave the axes in, with extent 1; with by or every, give each element its group's value");
constexpr Param skipna =
    option("skipna", flag, "", "ignore NaN; by default, if the array has missing values declared");
constexpr Param ddof = option("ddof", number, "0", "divide by the count less this");

constexpr Param by = option(
    "by", grouping, "",
    "group one axis by year, month, day, hour, dayofyear or season, or by an array of labels");
constexpr Param every = option("every", grouping, "",
                               "reduce each hour, day, month, season, year or period such as \"6 "
                               "hours\", or runs of this many elements");
constexpr Param weights =
    option("weights", array, "",
           "how much each value counts; they broadcast to a, or lie along the one axis");

constexpr std::string_view totals =
    "Signed integers and booleans give int64, unsigned ones uint64, and floats under 32 bits "
    "float32. Floats of 32 bits or fewer accumulate in float64.";
constexpr std::string_view moments =
    "Integers and booleans give float64, and floats under 32 bits float32. An empty axis gives "
    "NaN.";
constexpr std::string_view extremes =
    "NaN wins unless it is skipped. An empty axis or a complex dtype is an error.";
constexpr std::string_view positions =
    "Gives int64: the first extreme, or the first NaN unless that is skipped. An empty axis or a "
    "complex dtype is an "
    "error.";

}  // namespace

std::vector<Operation> reduction_rows() {
  std::vector<Operation> rows{
      {.name = "sum",
       .params = {operand(), reduced_axes, keepdims, skipna, by, every, weights},
       .summary = "Add along axes. An empty axis gives 0.",
       .detail = totals,
       .examples = {{"[[1, 2], [3, 4]] | sum(0)", "[4, 6]"},
                    {"[1, nan, 2] | sum(skipna=true)", "3.0"},
                    {"[1, 2, 3, 4] | sum(by=[7, 5, 7, 5])", "[6, 4]"}},
       .build = reduction<sum>},
      {.name = "prod",
       .params = {operand(), reduced_axes, keepdims, skipna, by, every},
       .summary = "Multiply along axes. An empty axis gives 1.",
       .detail = totals,
       .examples = {{"[2, 3, 4] | prod", "24"}},
       .build = reduction<prod>},
      {.name = "mean",
       .params = {operand(), reduced_axes, keepdims, skipna, by, every, weights},
       .summary = "The mean along axes.",
       .detail = moments,
       .examples = {{"[[1, 2], [3, 4]] | mean(1, keepdims=true)", "[[1.5],\n [3.5]]"},
                    {"[1, 2, 3, 4, 5] | mean(every=2)", "[1.5, 3.5, 5.0]"},
                    {"[1, 5] | mean(weights=[3, 1])", "2.0"}},
       .build = reduction<mean>},
      {.name = "var",
       .params = {operand(), reduced_axes, keepdims, skipna, ddof, by, every, weights},
       .summary = "The variance along axes.",
       .detail = moments,
       .examples = {{"[1, 3] | var", "1.0"}, {"[1, 3] | var(ddof=1)", "2.0"}},
       .build = reduction<var>},
      {.name = "std",
       .params = {operand(), reduced_axes, keepdims, skipna, ddof, by, every, weights},
       .summary = "The standard deviation along axes.",
       .detail = moments,
       .examples = {{"[1, 5] | std", "2.0"}},
       .build = reduction<stddev>},
      {.name = "median",
       .params = {operand(), reduced_axes, keepdims, skipna, by, every},
       .summary = "The middle value along axes: quantile(0.5).",
       .detail = moments,
       .examples = {{"[[1, 9, 2], [4, 3, 8]] | median(1)", "[2.0, 4.0]"},
                    {"[1, 2, 3, 10] | median", "2.5"}},
       .build = reduction<median>},
      {.name = "quantile",
       .params = {operand(), main_param("q", numbers, "from 0 to 1; one number, or a list"),
                  option("axis", ParamType::axes, "", reduced_axes.help), keepdims, skipna, by,
                  every},
       .summary = "The value below which a share q of the values lie, along axes.",
       .detail = "It is exact at any size, and interpolates linearly between neighbours, as NumPy "
                 "does. A list adds a first axis, named quantile and labelled by q. The dtype is "
                 "that of mean. NaN gives NaN unless it is skipped.",
       .examples = {{"arange(101) | quantile([0.1, 0.9])", "[10.0, 90.0]"},
                    {"[[1, 2], [3, 6]] | quantile(0.25, axis=0)", "[1.5, 3.0]"}},
       .build = build_quantile},
      {.name = "count",
       .params = {operand(), reduced_axes, keepdims, by, every},
       .summary = "How many values along axes are neither NaN nor missing.",
       .examples = {{"[[1, nan], [2, nan]] | count(0)", "[2, 0]"}},
       .build = reduction<count>},
      {.name = "norm",
       .params = {operand(), reduced_axes, keepdims, skipna, by, every},
       .summary = "The Euclidean norm along axes.",
       .detail = "Nothing overflows on the way. The dtype is that of std.",
       .examples = {{"[[3, 4], [5, 12]] | norm(1)", "[5.0, 13.0]"}},
       .build = reduction<norm>},
      {.name = "logsumexp",
       .params = {operand(), reduced_axes, keepdims, skipna, by, every},
       .summary = "log(sum(exp(a))) along axes, without overflow on the way.",
       .detail = "For reals. The dtype is that of mean, and an empty axis gives -inf.",
       .examples = {{"[1000, -inf] | logsumexp", "1000.0"}},
       .build = reduction<logsumexp>},
      {.name = "max",
       .params = {operand(), reduced_axes, keepdims, skipna, by, every},
       .summary = "The greatest value along axes.",
       .detail = extremes,
       .examples = {{"[[1, 5], [4, 2]] | max(-1)", "[5, 4]"}},
       .build = reduction<max>},
      {.name = "min",
       .params = {operand(), reduced_axes, keepdims, skipna, by, every},
       .summary = "The least value along axes.",
       .detail = extremes,
       .examples = {{"[3, nan, 2] | min(skipna=true)", "2.0"}},
       .build = reduction<min>},
      {.name = "any",
       .params = {operand(), reduced_axes, keepdims, skipna, by, every},
       .summary = "Whether any value along axes is not zero.",
       .examples = {{"[0, 0, 3] | any", "true"}},
       .build = reduction<any>},
      {.name = "all",
       .params = {operand(), reduced_axes, keepdims, skipna, by, every},
       .summary = "Whether no value along axes is zero.",
       .examples = {{"[1, 0, 3] | all", "false"}},
       .build = reduction<all>},
      {.name = "argmax",
       .params = {operand(), one_axis, keepdims, skipna},
       .summary = "The index of the greatest value along an axis.",
       .detail = positions,
       .examples = {{"[[1, 5], [7, 2]] | argmax(1)", "[1, 0]"}},
       .build = reduction<argmax>},
      {.name = "argmin",
       .params = {operand(), one_axis, keepdims, skipna},
       .summary = "The index of the least value along an axis.",
       .detail = positions,
       .examples = {{"[[4, 5], [1, 1]] | argmin", "2"}},
       .build = reduction<argmin>},
      {.name = "cumsum",
       .params = {operand(), one_axis},
       .summary = "The running sum along an axis.",
       .detail = totals,
       .examples = {{"[1, 2, 3] | cumsum", "[1, 3, 6]"}},
       .build = scan<cumsum>},
      {.name = "cumprod",
       .params = {operand(), one_axis},
       .summary = "The running product along an axis.",
       .detail = totals,
       .examples = {{"[1, 2, 3] | cumprod", "[1, 2, 6]"}},
       .build = scan<cumprod>},
      {.name = "diff",
       .params = {operand(), last_axis},
       .summary = "Each value less the one before it, along an axis.",
       .detail =
           "The axis loses its first index, and its label. Booleans give whether they differ.",
       .examples = {{"[1, 4, 9] | diff", "[3, 5]"}},
       .build = along_axis<diff>},
      {.name = "softmax",
       .params = {operand(), last_axis},
       .summary = "exp(a), scaled to add up to 1 along an axis.",
       .detail = "For reals. The dtype is that of exp, and nothing overflows on the way.",
       .examples = {{"[900, 900, -inf] | softmax", "[0.5, 0.5, 0.0]"}},
       .build = along_axis<softmax>},
  };
  for (Operation& row : rows) row.group = Group::reduction;
  return rows;
}

}  // namespace nxa::pipeline
