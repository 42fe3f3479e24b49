#include "pipeline/table.hpp"

namespace nxa::pipeline {
namespace {

using enum ParamType;

template <Expr (*Function)(const Dims&, Dtype)>
Expr filled(const Arguments& args) {
  return Function(args.get<Dims>("shape"), args.get<Dtype>("dtype"));
}

Expr build_full(const Arguments& args) {
  return full(args.get<Dims>("shape"), args[1], args.find<Dtype>("dtype"));
}

Expr build_arange(const Arguments& args) {
  std::optional<Expr> start = args.find<Expr>("start");
  std::optional<Expr> stop = args.find<Expr>("stop");
  if (!stop) start.swap(stop);
  if (!stop) fail("arange: stop is missing; it is arange(stop) or arange(start, stop, step)");
  return arange(start.value_or(0), *stop, args.get<Expr>("step"), args.find<Dtype>("dtype"));
}

constexpr Param shape = main_param("shape", integers, "the extents");
constexpr Param element = option("dtype", dtype, "float32", "the elements' dtype");

}  // namespace

std::vector<Operation> source_rows() {
  return {
      {.name = "zeros",
       .group = Group::source,
       .params = {shape, element},
       .summary = "An array of zeros.",
       .examples = {{"zeros(3)", "[0.0, 0.0, 0.0]"}},
       .build = filled<zeros>},
      {.name = "ones",
       .group = Group::source,
       .params = {shape, element},
       .summary = "An array of ones.",
       .examples = {{"ones(2, 2, dtype=int8)", "[[1, 1],\n [1, 1]]"}},
       .build = filled<ones>},
      {.name = "full",
       .group = Group::source,
       .params = {shape,
                  {"value", array, Passing::named, "a number, or anything that broadcasts"},
                  option("dtype", dtype, "", "the value's own by default")},
       .summary = "An array of one value.",
       .examples = {{"full(3, value=7)", "[7, 7, 7]"}},
       .build = build_full},
      {.name = "arange",
       .group = Group::source,
       .params = {{"start", number, Passing::position, "the first value; 0 if left out", true},
                  {"stop", number, Passing::position, "the end, which is not included", true},
                  {"step", number, Passing::position, "from one value to the next", true, "1"},
                  option("dtype", dtype, "", "float64 if an argument is a float, else int64")},
       .summary = "Evenly spaced values.",
       .detail = "One argument alone is the stop. Integers are exact, and one that an integer "
                 "dtype cannot hold is an error. Floats are computed in float64, then cast.",
       .examples = {{"arange(4)", "[0, 1, 2, 3]"}, {"arange(2, 0.5, -0.5)", "[2.0, 1.5, 1.0]"}},
       .build = build_arange},
  };
}

}  // namespace nxa::pipeline
