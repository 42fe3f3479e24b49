#include "nxa/variable.hpp"
#include "ops/arguments.hpp"
#include "pipeline/table.hpp"

namespace nxa::pipeline {
namespace {

Expr build_attr(const Arguments& args) {
  Variable variable = args[0];
  for (const auto& [name, value] : args.get<Values>("attributes")) {
    if (const auto* text = std::get_if<std::string>(&value)) {
      variable.set_attribute(name, *text);
    } else if (const auto* numbers = std::get_if<Expr>(&value)) {
      variable.set_attribute(name, evaluate(*numbers));
    } else {
      Attributes attributes = variable.attributes();
      remove_attribute(attributes, name);
      variable.set_attributes(std::move(attributes));
    }
  }
  return variable;
}

Expr build_rename(const Arguments& args) {
  std::map<std::string, std::string> names;
  for (const auto& [from, to] : args.get<Values>("names")) {
    const auto* name = std::get_if<std::string>(&to);
    if (name == nullptr) ops::fail_in("names", "rename: the new name of '{}' must be a word", from);
    names[from] = *name;
  }
  return rename(args[0], names);
}

Expr build_sel(const Arguments& args) {
  const auto method = args.get<std::string>("method");
  if (method != "exact" && method != "nearest")
    ops::fail_in("method", "sel: method is exact or nearest, not '{}'", method);
  return sel(args[0], args.labels("labels"),
             method == "exact" ? Matching::exact : Matching::nearest);
}

}  // namespace

std::vector<Operation> label_rows() {
  return {
      {.name = "sel",
       .group = Group::labels,
       .params = {operand(),
                  option("method", ParamType::word, "exact",
                         "exact, or nearest for the closest label"),
                  {"labels", ParamType::labels, Passing::named,
                   "for each axis: a label, a list, low:high, or an array"}},
       .summary = "Select by the labels of named axes.",
       .detail = "One label removes its axis, and a list keeps it. A range includes both ends, "
                 "whichever way "
                 "the axis runs. Times are dates in quotes, and a partial one such as \"2020-07\" "
                 "is its whole "
                 "period. Longitudes wrap around. An array of labels puts its own axes in the "
                 "place of the "
                 "axis, and several with the same axes name points. An absent label is an error.",
       .examples = {{"[7, 8, 9] | axes(lat) | .lat = [60, 30, 0] | sel(lat=0:40)", "[8, 9]"},
                    {"[7, 8, 9] | axes(lat) | .lat = [60, 30, 0] | sel(lat=50, method=nearest)",
                     "7"}},
       .build = build_sel},
      {.name = "attr",
       .group = Group::labels,
       .params = {operand(),
                  {"attributes", ParamType::values, Passing::named,
                   "text, numbers, or None to remove one"}},
       .summary = "Set attributes.",
       .detail = "After a conversion it says what the values now are, as in x - 273.15 | "
                 "attr(units=degC).",
       .examples = {{"[1, 2] | attr(units=\"m s-1\")", "[1, 2]"}},
       .build = build_attr},
      {.name = "bare",
       .group = Group::labels,
       .params = {operand()},
       .summary = "Leave axis names, coordinates, attributes and the mask behind.",
       .detail = "It then meets other arrays by position, whatever their grids and units, and its "
                 "reductions do not skip NaN.",
       .examples = {{"([1, 2] | attr(units=m)) + ([3, 4] | attr(units=s) | bare)", "[4, 6]"}},
       .build = unary<bare>},
      {.name = "rename",
       .group = Group::labels,
       .params = {operand(),
                  {"names", ParamType::values, Passing::named, "each old name, with its new one"}},
       .summary = "Rename axes, coordinates, or the arrays of a group.",
       .examples = {{"[1, 2] | axes(latitude) | rename(latitude=lat)", "[1, 2]"}},
       .build = build_rename,
       .renames = true},
      {.name = "axes",
       .group = Group::labels,
       .params = {operand(), main_param("names", ParamType::words, "one for each axis")},
       .summary = "Name all axes.",
       .detail = "Arrays whose axes all have names broadcast by name.",
       .examples = {{"([1, 2] | axes(row)) * ([1, 10, 100] | axes(column))",
                     "[[  1,  10, 100],\n [  2,  20, 200]]"}},
       .build =
           [](const Arguments& args) {
             return name_axes(args[0], args.get<std::vector<std::string>>("names"));
           }},
  };
}

}  // namespace nxa::pipeline
