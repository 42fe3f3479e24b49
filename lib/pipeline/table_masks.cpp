// The rows for masks, and for subscripts of which one is an array.
#include <algorithm>

#include "array/axes.hpp"
#include "ops/arguments.hpp"
#include "ops/state.hpp"
#include "pipeline/table.hpp"

namespace nxa::pipeline {
namespace {

using enum ParamType;

/// What the other subscripts name, with the array's axes whole.
struct IndexedPart {
  std::vector<Subscript> subscripts;
  Expr values;
  Expr indices;
  bool is_mask = false;

  /// The first of those axes in `values`. An array of a group may lack it.
  std::optional<std::int64_t> axis;
};

IndexedPart indexed_part(const Arguments& args) {
  const Expr& a = args[0];
  const Expr& indices = args[2];
  const bool is_mask = kind_of(indices.dtype()) == Kind::boolean;
  auto all = args.get<std::vector<Subscript>>("subscripts");
  const Dims position = args.get<Dims>("position");
  if (position.empty()) return {all, subscript(a, all), indices, is_mask};

  const std::vector<std::string> names = a.axis_names();
  const std::string own = indices.rank() == 1 ? indices.axis_names()[0] : "";
  if (is_mask && all.size() == 1 && !own.empty() && std::ranges::count(names, own) > 0) {
    return {{}, a, indices, is_mask, axis_named(a, own)};
  }
  if (is_mask && indices.rank() > a.rank()) {
    ops::fail_in("indices", "a mask of shape {} has more axes than shape {}", indices.shape(),
                 a.shape());
  }
  const auto slot = all.erase(all.begin() + position[0]);
  all.insert(slot, is_mask ? indices.rank() : 1, Range{});
  const Expr values = subscript(a, all);
  // The axes before it are counted from whichever end has no '...'.
  const auto is_ellipsis = [](const Subscript& each) {
    return std::holds_alternative<Ellipsis>(each);
  };
  const auto stays = [](const Subscript& each) {
    return !std::holds_alternative<std::int64_t>(each);
  };
  const auto before = std::span(all).first(position[0]);
  const auto rest = std::span(all).subspan(position[0]);
  const std::int64_t axis = std::ranges::any_of(before, is_ellipsis)
                                ? values.rank() - std::ranges::count_if(rest, stays)
                                : std::ranges::count_if(before, stays);
  return {all, values, indices, is_mask, axis};
}

Expr build_selection(const Arguments& args) {
  const auto [all, values, indices, is_mask, axis] = indexed_part(args);
  if (!axis) return values;
  return is_mask ? compress(values, indices, *axis, args.options_to_count())
                 : take(values, indices, *axis);
}

/// `value` in the slices at `indices`.
Expr assign_at(const Expr& a, const Expr& indices, const Expr& value, int axis) {
  if (indices.rank() > 1) {
    ops::fail_in("indices", "assignment: indices have one axis, not shape {}; or use scatter",
                 indices.shape());
  }
  Dims shape = a.shape();
  shape[axis] = indices.size();
  const Expr list = indices.size() == 0 ? zeros({0}, Dtype::int64) : flatten(indices);
  const Expr places = broadcast(unsqueeze(bare(list), other_axes(a.rank(), {axis})), shape);
  const bool lacks_axis = indices.rank() == 0 && value.rank() >= a.rank() - axis;
  return scatter(a, places, lacks_axis ? unsqueeze(value, {axis - a.rank()}) : value, {axis});
}

Expr build_assignment(const Arguments& args) {
  const auto [all, values, indices, is_mask, axis] = indexed_part(args);
  if (!axis) return args[0];
  const Expr changed = is_mask ? assign_where(values, indices, args[4], *axis)
                               : assign_at(values, indices, args[4], int(*axis));
  const auto is_whole = [](const Subscript& each) {
    const auto* range = std::get_if<Range>(&each);
    return range != nullptr ? range->step == 1 : std::holds_alternative<Ellipsis>(each);
  };
  const bool is_all = values.shape() == args[0].shape() && std::ranges::all_of(all, is_whole);
  return is_all ? changed : assign(args[0], all, changed);
}

}  // namespace

std::vector<Operation> mask_rows() {
  // The parser fills in these, so they have no help.
  constexpr Param others{"subscripts", subscripts, Passing::position};
  constexpr Param indices = operand("indices");
  constexpr Param position{"position", ParamType::axes, Passing::position};
  std::vector<Operation> rows{
      {.name = "[mask]",
       .syntax = "a[mask]",
       .params = {operand(), others, indices, position},
       .summary = "Select by booleans, or pick by integers.",
       .detail = "One subscript may be an array or a list, as in x[y == 3], x[:, [0, 2]] or "
                 "x[time=mask]. Integers are take along that axis. A mask has the shape of the "
                 "axes that it covers from there on, and they become one. Alone in the brackets, a "
                 "mask with one named axis selects along the axis of that name.",
       .examples = {{"[[1, 5], [7, 2]] | x[x > 2]", "[5, 7]"},
                    {"[[1, 5], [7, 2]] | x[x[:, 0] > 2]", "[[7, 2]]"},
                    {"[[1, 5], [7, 2]] | x[:, [1, 1]]", "[[5, 5],\n [2, 2]]"}},
       .build = build_selection,
       .selects = true,
       .may_count = true},
      {.name = "[mask]=",
       .syntax = "x[mask] = value",
       .params = {operand("x"), others, indices, position,
                  operand("value", "cast to the dtype of x")},
       .summary = "Give all of x, with the selected values replaced.",
       .detail = "With a mask, the value broadcasts against x, as in where. With integers, it "
                 "broadcasts against the part that they pick.",
       .examples = {{"[1, 5, 2] | x[x > 1] = 0", "[1, 0, 0]"},
                    {"[1, 5, 2] | x[x > 1] = -x", "[1, -5, -2]"},
                    {"[1, 5, 2] | x[[2, 0]] = [8, 9]", "[9, 5, 8]"}},
       .build = build_assignment},
      {.name = "argwhere",
       .params = {operand()},
       .summary = "The indices of the values that are not zero, one to a row.",
       .detail = "Gives int64, in C order, with a column for each axis.",
       .examples = {{"[[0, 3], [4, 0]] | argwhere", "[[0, 1],\n [1, 0]]"}},
       .build = [](const Arguments& args) { return argwhere(args[0], args.options_to_count()); },
       .may_count = true},
      {.name = "nan_to_num",
       .params = {operand(), optional_main("nan", number, "what takes their place", "0")},
       .summary = "Replace NaN and missing values.",
       .detail = "Infinities stay. The result is not masked.",
       .examples = {{"[1, nan, inf] | nan_to_num(nan=9)", "[1.0, 9.0, inf]"}},
       .build = [](const Arguments& args) { return nan_to_num(args[0], args.get<Expr>("nan")); }},
  };
  for (Operation& row : rows) row.group = Group::assembly;
  return rows;
}

}  // namespace nxa::pipeline
