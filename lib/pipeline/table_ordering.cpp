#include "ops/arguments.hpp"
#include "pipeline/table.hpp"

namespace nxa::pipeline {
namespace {

using enum ParamType;

template <Expr (*Function)(const Expr&, const SortOptions&)>
Expr sorting(const Arguments& args) {
  return Function(args[0], {args.get<std::int64_t>("axis"), args.get<bool>("descending")});
}

template <Expr (*Function)(const Expr&, std::int64_t, const TopkOptions&)>
Expr top(const Arguments& args) {
  return Function(args[0], args.get<std::int64_t>("k"),
                  {args.get<std::int64_t>("axis"), args.get<bool>("smallest")});
}

Expr build_searchsorted(const Arguments& args) {
  const auto side = args.get<std::string>("side");
  if (side != "left" && side != "right") {
    ops::fail_in("side", "searchsorted: unknown side '{}'; use left or right", side);
  }
  return searchsorted(args[0], args[1], side == "left" ? SearchSide::left : SearchSide::right);
}

Expr build_histogram(const Arguments& args) {
  HistogramOptions options{.range = args.find_array("range")};
  if (const auto edges = args.find_array("bins")) {
    options.bins = *edges;
  } else if (const auto bins = args.find<std::int64_t>("bins")) {
    options.bins = *bins;
  } else {
    ops::fail_in("bins", "histogram: bins must be an integer, or an array of edges");
  }
  return histogram(args[0], options);
}

}  // namespace

std::vector<Operation> ordering_rows() {
  const std::vector<Param> sort_params{operand(), last_axis,
                                       option("descending", flag, "false", "the greatest first")};
  const std::vector<Param> top_params{operand(), main_param("k", integer, "how many"),
                                      option("axis", ParamType::axis, "-1", "one axis"),
                                      option("smallest", flag, "false", "the least, least first")};
  std::vector<Operation> rows{
      {.name = "sort",
       .params = sort_params,
       .summary = "Sort along an axis.",
       .detail = "For reals. NaN and missing values go last in both directions. If there is only "
                 "one axis, its coordinates follow their values; otherwise those of the sorted "
                 "axis go. An axis too long for memory is sorted through a temporary file.",
       .examples = {{"[3, nan, 1, 2] | sort", "[1.0, 2.0, 3.0, nan]"},
                    {"[[1, 4], [3, 2]] | sort(0, descending=true)", "[[3, 4],\n [1, 2]]"}},
       .build = sorting<sort>},
      {.name = "argsort",
       .params = sort_params,
       .summary = "The indices that would sort along an axis.",
       .detail = "Gives int64. Of equal values the earliest is first, in both directions.",
       .examples = {{"[5, 7, 5] | argsort(descending=true)", "[1, 0, 2]"}},
       .build = sorting<argsort>},
      {.name = "topk",
       .params = top_params,
       .summary = "The k greatest values along an axis, greatest first.",
       .detail =
           "They are the first k of a sort, so NaN comes only after all numbers. If k is small "
           "beside the axis, one pass finds them without sorting it.",
       .examples = {{"[4, 9, 1, 7] | topk(2)", "[9, 7]"}},
       .build = top<topk>},
      {.name = "argtopk",
       .params = top_params,
       .summary = "The indices of the k greatest values along an axis.",
       .detail = "Gives int64. Of equal values the earliest is first.",
       .examples = {{"[4, 9, 1, 7] | argtopk(2, smallest=true)", "[2, 0]"}},
       .build = top<argtopk>},
      {.name = "searchsorted",
       .params = {operand("a", "sorted, with one axis"), operand("values"),
                  option("side", word, "left", "left or right of the values that are equal")},
       .summary = "The index at which each value would go into a sorted array.",
       .detail =
           "Gives int64, in the shape of the values. An array that is not sorted is an error.",
       .examples = {{"[10, 20, 30] | searchsorted([20, 25], side=right)", "[2, 2]"}},
       .build = build_searchsorted},
      {.name = "unique",
       .params = {operand()},
       .summary = "The different values, sorted.",
       .detail = "The result has one axis, at most one NaN, and no missing value.",
       .examples = {{"[[3, 1], [3, 2]] | unique", "[1, 2, 3]"}},
       .build = [](const Arguments& args) { return unique(args[0], args.options_to_count()); },
       .may_count = true},
      {.name = "bincount",
       .params = {operand(), optional_main("minlength", integer, "the fewest counts to give", "0")},
       .summary = "How often each integer occurs, from 0 to the greatest.",
       .detail = "Gives int64, over all axes. A negative integer is an error.",
       .examples = {{"[1, 3, 1] | bincount", "[0, 2, 0, 1]"}},
       .build =
           [](const Arguments& args) {
             return bincount(args[0], args.get<std::int64_t>("minlength"), args.options_to_count());
           },
       .may_count = true},
      {.name = "histogram",
       .params = {operand(),
                  optional_main("bins", grouping, "how many of one width, or all their edges",
                                "10"),
                  option("range", array, "",
                         "[low, high]; by default the least and greatest value")},
       .summary = "How many values fall into each bin.",
       .detail = "Gives int64, over all axes. Its axis is named bin, and labelled by the left "
                 "edges. Only the last bin holds its right edge. NaN, and values outside the "
                 "range, are left out.",
       .examples = {{"[0, 1, 1, 4] | histogram(2)", "[3, 1]"},
                    {"[0, 1, 1, 4] | histogram(4, range=[0, 2]) | .bin", "[0.0, 0.5, 1.0, 1.5]"}},
       .build = build_histogram},
  };
  for (Operation& row : rows) row.group = Group::ordering;
  return rows;
}

}  // namespace nxa::pipeline
