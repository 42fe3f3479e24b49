#include "ops/arguments.hpp"
#include "pipeline/table.hpp"

namespace nxa::pipeline {
namespace {

using enum ParamType;

/// The margins of `axes` axes, from one number for all or a pair for each.
std::vector<Margin> margins_of(const Dims& given, int axes) {
  if (given.size() == 1) return std::vector<Margin>(axes, {given[0], given[0]});
  std::vector<Margin> margins;
  for (int i = 0; i < given.size(); i += 2) margins.push_back({given[i], given[i + 1]});
  return margins;
}

PatchOptions patch_options(const Arguments& args) {
  return {.step = args.get<Dims>("step"),
          .dilation = args.get<Dims>("dilation"),
          .pad = margins_of(args.get<Dims>("pad"), args.get<Dims>("size").size())};
}

Expr build_scatter(const Arguments& args) {
  const auto mode = args.get<std::string>("mode");
  if (mode != "set" && mode != "add") {
    ops::fail_in("mode", "scatter: unknown mode '{}'; use set or add", mode);
  }
  return scatter(args[0], args[1], args[2], {args.get<std::int64_t>("axis"), mode == "add"});
}

constexpr Param joined_arrays{"a, b, ...", arrays, Passing::position, "the arrays, in order"};
constexpr Param index_array = operand("indices", "integers; negative ones count from the end");
constexpr Param index_axis =
    option("axis", ParamType::axis, "0", "the axis that the indices count along");
constexpr Param patch_size = main_param("size", integers, "a patch's extent on each spatial axis");
constexpr Param patch_step = option("step", integers, "1", "from one patch to the next");
constexpr Param patch_dilation = option("dilation", integers, "1", "within a patch");
constexpr Param patch_pad =
    option("pad", pairs, "0", "one number, or a [before, after] pair for each spatial axis");

}  // namespace

std::vector<Operation> assembly_rows() {
  return {
      {.name = "[]=",
       .syntax = "x[...] = value",
       .group = Group::assembly,
       .params = {operand("x"),
                  {"subscripts", subscripts, Passing::position, "as in a[...]"},
                  operand("value", "broadcast to that part, and cast to the dtype of x")},
       .summary = "Give all of x, with a part of it replaced.",
       .detail = "The input itself is not changed.",
       .examples = {{"arange(6) | x[::2] = -1", "[-1, 1, -1, 3, -1, 5]"},
                    {"arange(4) | x[1:] = x[:-1]", "[0, 0, 1, 2]"}},
       .build =
           [](const Arguments& args) {
             return assign(args[0], args.get<std::vector<Subscript>>("subscripts"), args[2]);
           }},
      {.name = "cat",
       .group = Group::assembly,
       .params = {joined_arrays, option("axis", ParamType::axis, "0", "the axis to join along")},
       .summary = "Join arrays along an axis.",
       .detail = "Their other extents are equal, and their dtypes promote.",
       .examples = {{"arange(3) | cat(x, [9], flip)", "[0, 1, 2, 9, 2, 1, 0]"}},
       .build =
           [](const Arguments& args) {
             return cat(args.arrays(0), args.get<std::int64_t>("axis"));
           },
       .needs_every_operand = true},
      {.name = "stack",
       .group = Group::assembly,
       .params = {joined_arrays, option("axis", ParamType::new_axis, "0",
                                        "the new axis; a named one comes first")},
       .summary = "Join arrays of one shape along a new axis.",
       .detail = "Their dtypes promote. A list that holds arrays, such as [min, max], is short "
                 "for stacking them along axis 0.",
       .examples = {{"[1, 2] | stack(x, x * 3, axis=1)", "[[1, 3],\n [2, 6]]"},
                    {"arange(5) | [min, mean, max]", "[0.0, 2.0, 4.0]"}},
       .build =
           [](const Arguments& args) {
             return stack(args.arrays(0), args.get<std::int64_t>("axis"));
           },
       .needs_every_operand = true},
      {.name = "pad",
       .group = Group::assembly,
       .params = {operand(),
                  main_param("width", pairs, "one number, or a [before, after] pair for each axis"),
                  option("value", array, "0", "what fills the margins")},
       .summary = "Add margins of one value.",
       .examples = {{"[1, 2] | pad(1)", "[0, 1, 2, 0]"},
                    {"[1, 2] | pad([[0, 2]], value=9)", "[1, 2, 9, 9]"}},
       .build =
           [](const Arguments& args) {
             return pad(args[0], margins_of(args.get<Dims>("width"), args[0].rank()), args[2]);
           }},
      {.name = "roll",
       .group = Group::assembly,
       .params = {operand(), main_param("shift", integer, "how far; negative goes back"),
                  option("axis", ParamType::axis, "", "one axis; without it, all in C order")},
       .summary = "Shift the elements along an axis, and wrap them around.",
       .detail = "The axis's coordinates roll with them.",
       .examples = {{"[1, 2, 3] | roll(1)", "[3, 1, 2]"}},
       .build =
           [](const Arguments& args) {
             return roll(args[0], args.get<std::int64_t>("shift"), args.find<std::int64_t>("axis"));
           },
       .selects = true},
      {.name = "repeat",
       .group = Group::assembly,
       .params = {operand(), main_param("count", integer, "how many times"),
                  option("axis", ParamType::axis, "", "one axis; without it, a is flattened")},
       .summary = "Repeat each element along an axis.",
       .examples = {{"[1, 2] | repeat(2)", "[1, 1, 2, 2]"}},
       .build =
           [](const Arguments& args) {
             return repeat(args[0], args.get<std::int64_t>("count"),
                           args.find<std::int64_t>("axis"));
           },
       .selects = true},
      {.name = "tile",
       .group = Group::assembly,
       .params = {operand(),
                  main_param("counts", integers, "the copies along each of the last axes")},
       .summary = "Lay copies of the whole array side by side.",
       .examples = {{"[1, 2] | tile(2, 2)", "[[1, 2, 1, 2],\n [1, 2, 1, 2]]"}},
       .build = [](const Arguments& args) { return tile(args[0], args.get<Dims>("counts")); }},
      {.name = "take",
       .group = Group::assembly,
       .params = {operand(), index_array, index_axis},
       .summary = "Pick whole slices along an axis.",
       .detail = "The axes of the indices take the place of that axis. An index out of range is "
                 "an error.",
       .examples = {{"[[1, 2, 3], [4, 5, 6]] | take([-1, 0], axis=1)", "[[3, 1],\n [6, 4]]"}},
       .build =
           [](const Arguments& args) {
             return take(args[0], args[1], args.get<std::int64_t>("axis"));
           },
       .selects = true},
      {.name = "gather",
       .group = Group::assembly,
       .params = {operand(), index_array, index_axis},
       .summary = "Pick one element along an axis for each index.",
       .detail = "For axis 0, out[i, j] is a[indices[i, j], j]. The indices have the rank of a, "
                 "and give the result its shape; their other extents may be smaller than a's.",
       .examples = {{"[[1, 2], [3, 4]] | gather([[1, 0]])", "[[3, 2]]"}},
       .build =
           [](const Arguments& args) {
             return gather(args[0], args[1], args.get<std::int64_t>("axis"));
           }},
      {.name = "scatter",
       .group = Group::assembly,
       .params = {operand(), index_array,
                  operand("updates", "broadcast to the indices' shape, and cast to a's dtype"),
                  index_axis, option("mode", word, "set", "set or add")},
       .summary = "Put one element along an axis for each index, in a copy.",
       .detail = "It is the inverse of gather. Where indices repeat, the last one wins under set, "
                 "and all count under add. Floats of 16 bits or fewer add in float32 and round "
                 "once; booleans add as 'or'.",
       .examples = {{"[0, 0, 0] | scatter([2, 0], [7, 8])", "[8, 0, 7]"},
                    {"zeros(3, dtype=int64) | scatter([2, 0, 2], 1, mode=add)", "[1, 0, 2]"}},
       .build = build_scatter},
      {.name = "unfold",
       .group = Group::assembly,
       .params = {operand(), patch_size, patch_step, patch_dilation, patch_pad},
       .summary = "Lay sliding patches out as columns (im2col).",
       .detail = "Shape [batch..., C, spatial...] becomes [batch..., C * prod(size), patches], "
                 "with the channel outermost. The margins are zeros. One step or dilation serves "
                 "all axes.",
       .examples = {{"[[1, 2, 3, 4]] | unfold(2)", "[[1, 2, 3],\n [2, 3, 4]]"}},
       .build =
           [](const Arguments& args) {
             return unfold(args[0], args.get<Dims>("size"), patch_options(args));
           }},
      {.name = "fold",
       .group = Group::assembly,
       .params = {operand(),
                  patch_size,
                  {"output", integers, Passing::named, "the spatial shape"},
                  patch_step,
                  patch_dilation,
                  patch_pad},
       .summary = "Add columns back into their patches (col2im).",
       .detail = "It is the adjoint of unfold: where patches overlap, their values add.",
       .examples = {{"[[1, 2, 3], [2, 3, 4]] | fold(2, output=[4])", "[[1, 4, 6, 4]]"}},
       .build =
           [](const Arguments& args) {
             return fold(args[0], args.get<Dims>("size"), args.get<Dims>("output"),
                         patch_options(args));
           }},
  };
}

}  // namespace nxa::pipeline
