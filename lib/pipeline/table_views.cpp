#include <array>

#include "base/text.hpp"
#include "ops/arguments.hpp"
#include "pipeline/table.hpp"

namespace nxa::pipeline {
namespace {

using enum ParamType;

Expr build_transpose(const Arguments& args) {
  const auto axes = args.find<Dims>("axes");
  return axes ? permute(args[0], *axes) : transpose(args[0]);
}

Expr build_flip(const Arguments& args) {
  const auto axes = args.find<Dims>("axis");
  return axes ? flip(args[0], *axes) : flip(args[0]);
}

Expr build_squeeze(const Arguments& args) {
  const auto axes = args.find<Dims>("axis");
  return axes ? squeeze(args[0], *axes) : squeeze(args[0]);
}

Expr build_window(const Arguments& args) {
  return window(args[0], args.get<Dims>("size"),
                {.axes = args.find<Dims>("axis"),
                 .step = args.get<Dims>("step"),
                 .dilation = args.get<Dims>("dilation")});
}

Expr build_rearrange(const Arguments& args) {
  return rearrange(args[0], args.get<std::string>("pattern"),
                   args.find<Extents>("NAME").value_or(Extents()));
}

Overflow overflow_named(std::string_view name) {
  constexpr std::array<std::string_view, 4> names{"warn", "saturate", "wrap", "error"};
  for (std::size_t code = 0; code < names.size(); ++code) {
    if (names[code] == name) return Overflow(code);
  }
  const std::string hint = suggestion(name, names);
  ops::fail_in("overflow", "cast: unknown overflow mode '{}'{}", name,
               hint.empty() ? "; use warn, saturate, wrap or error" : hint);
}

Expr build_cast(const Arguments& args) {
  return cast(args[0], args.get<Dtype>("dtype"), overflow_named(args.get<std::string>("overflow")));
}

}  // namespace

std::vector<Operation> view_and_storage_rows() {
  return {
      {.name = "[]",
       .syntax = "a[...]",
       .group = Group::view,
       .params = {operand(),
                  {"subscripts", subscripts, Passing::position,
                   "integers, start:stop:step, ... and None, between commas"}},
       .summary = "Take a part, as NumPy's basic indexing does.",
       .detail = "An integer picks one index and removes the axis; a negative one counts from the "
                 "end. A range keeps the axis, and is cut to fit it. '...' stands for as many "
                 "whole axes as are left, and None adds an axis of extent 1.",
       .examples = {{"arange(10) | x[1:8:3]", "[1, 4, 7]"},
                    {"arange(6) | reshape(2, 3) | x[-1, ::-1]", "[5, 4, 3]"}},
       .build =
           [](const Arguments& args) {
             return subscript(args[0], args.get<std::vector<Subscript>>("subscripts"));
           }},
      {.name = "reshape",
       .group = Group::view,
       .params = {operand(), main_param("shape", integers, "the new extents; one may be -1")},
       .summary = "Give the elements another shape, in the same C order.",
       .detail = "An extent of -1 is worked out from the others, and reshape([]) gives rank 0. "
                 "It is a view wherever strides can express it, and otherwise a copy.",
       .examples = {{"arange(6) | reshape(2, -1)", "[[0, 1, 2],\n [3, 4, 5]]"}},
       .build = [](const Arguments& args) { return reshape(args[0], args.get<Dims>("shape")); }},
      {.name = "flatten",
       .group = Group::view,
       .params = {operand()},
       .summary = "Lay the elements along one axis, in C order.",
       .examples = {{"[[1, 2], [3, 4]] | flatten", "[1, 2, 3, 4]"}},
       .build = unary<flatten>},
      {.name = "permute",
       .group = Group::view,
       .params = {operand(), main_param("axes", ParamType::axes, "every axis, in the new order")},
       .summary = "Reorder the axes.",
       .detail = "Axis k of the result is axis axes[k] of the operand.",
       .examples = {{"[[1, 2, 3], [4, 5, 6]] | permute(1, 0)", "[[1, 4],\n [2, 5],\n [3, 6]]"}},
       .build = [](const Arguments& args) { return permute(args[0], args.get<Dims>("axes")); }},
      {.name = "transpose",
       .group = Group::view,
       .params = {operand(),
                  optional_main("axes", ParamType::axes, "as for permute; reversed by default")},
       .summary = "Reverse the order of the axes.",
       .examples = {{"[[1, 2], [3, 4]] | transpose", "[[1, 3],\n [2, 4]]"}},
       .build = build_transpose},
      {.name = "broadcast",
       .group = Group::view,
       .params = {operand(), main_param("shape", integers, "the shape to stretch to")},
       .summary = "Repeat the elements to fill a larger shape.",
       .detail = "The shapes align at their last axes, and each old extent equals the new one or "
                 "is 1.",
       .examples = {{"[1, 2] | broadcast(2, 2)", "[[1, 2],\n [1, 2]]"}},
       .build = [](const Arguments& args) { return broadcast(args[0], args.get<Dims>("shape")); }},
      {.name = "flip",
       .group = Group::view,
       .params = {operand(),
                  optional_main("axis", ParamType::axes, "the axes to reverse; all by default")},
       .summary = "Reverse the elements along axes.",
       .examples = {{"[[1, 2], [3, 4]] | flip(1)", "[[2, 1],\n [4, 3]]"}},
       .build = build_flip},
      {.name = "squeeze",
       .group = Group::view,
       .params = {operand(), optional_main("axis", ParamType::axes,
                                           "the axes to remove; all that can be by default")},
       .summary = "Remove axes of extent 1.",
       .examples = {{"[[[1], [2]]] | squeeze", "[1, 2]"}},
       .build = build_squeeze},
      {.name = "unsqueeze",
       .group = Group::view,
       .params = {operand(), main_param("axis", ParamType::new_axes,
                                        "where they stand in the result; named ones come first")},
       .summary = "Add axes of extent 1.",
       .examples = {{"[1, 2] | unsqueeze(-1)", "[[1],\n [2]]"}},
       .build = [](const Arguments& args) { return unsqueeze(args[0], args.get<Dims>("axis")); }},
      {.name = "window",
       .group = Group::view,
       .params = {operand(), main_param("size", integers, "a window's extent along each axis"),
                  option("axis", ParamType::axes, "",
                         "the axes, increasing; the last ones by default"),
                  option("step", integers, "1", "from one window to the next"),
                  option("dilation", integers, "1", "from one element of a window to the next")},
       .summary = "Slide a window along axes.",
       .detail = "Each of the axes becomes the number of windows that fit along it, which may be "
                 "0, and an axis is appended for the elements of a window. One step or dilation "
                 "serves all axes.",
       .examples = {{"arange(5) | window(3, step=2)", "[[0, 1, 2],\n [2, 3, 4]]"},
                    {"[1, 2, 6, 4] | window(2) | mean(-1)", "[1.5, 4.0, 5.0]"}},
       .build = build_window},
      {.name = "rearrange",
       .group = Group::view,
       .params = {operand(), main_param("pattern", word, "the axes before and after, in quotes"),
                  option("NAME", extents, "", "an extent that the shape does not settle")},
       .summary = "Split, reorder and merge axes by an einops pattern.",
       .detail = "Each side of '->' names the axes. Parentheses group several into one, 1 is an "
                 "axis of extent 1, and '...' stands for any number of axes. It is a view wherever "
                 "strides can express it, and otherwise a copy.",
       .examples = {{R"(arange(6) | rearrange("(h w) -> w h", h=2))",
                     "[[0, 3],\n [1, 4],\n [2, 5]]"}},
       .build = build_rearrange},
      {.name = "bitcast",
       .group = Group::view,
       .params = {operand(), main_param("dtype", dtype, "the dtype to read the bits as")},
       .summary = "Read the same bits as another dtype.",
       .detail = "A dtype r times narrower appends an axis of extent r, lowest bits first. One r "
                 "times wider removes the last axis, whose extent must be r.",
       .examples = {{"1 | cast(f32) | bitcast(u32)", "1065353216"},
                    {"0x0102 | cast(u16) | bitcast(u8)", "[2, 1]"}},
       .build = [](const Arguments& args) { return bitcast(args[0], args.get<Dtype>("dtype")); }},
      {.name = "real",
       .group = Group::view,
       .params = {operand()},
       .summary = "The real parts.",
       .examples = {{"[1 + 2j, 3j] | real", "[1.0, 0.0]"}},
       .build = unary<real>},
      {.name = "imag",
       .group = Group::view,
       .params = {operand()},
       .summary = "The imaginary parts; zeros for a real array.",
       .examples = {{"[1 + 2j, 3j] | imag", "[2.0, 3.0]"}},
       .build = unary<imag>},

      {.name = "cast",
       .group = Group::storage,
       .params = {operand(), main_param("dtype", dtype, "the dtype to convert to"),
                  option("overflow", word, "error", "error, saturate, wrap or warn")},
       .summary = "Convert to another dtype.",
       .detail = "A float result is rounded once, to nearest with ties to even. An integer result "
                 "is truncated toward zero. Losing range (a finite "
                 "value that becomes infinite, a value outside an integer's range, a NaN that "
                 "becomes a number, a "
                 "dropped imaginary part) is an error. With overflow=saturate finite values stay "
                 "finite, wrap keeps an integer's low bits, and warn goes on after one warning.",
       .examples = {{"[1.9, -1.9] | cast(int8)", "[1, -1]"},
                    {"[300, 400] | cast(u8, overflow=saturate)", "[255, 255]"},
                    {"257 | cast(u8, overflow=wrap)", "1"}},
       .build = build_cast},
      {.name = "contiguous",
       .group = Group::storage,
       .params = {operand()},
       .summary = "Lay the elements out in C order.",
       .detail = "A view if they already are. The values do not change.",
       .examples = {{"[1, 2, 3] | flip | contiguous", "[3, 2, 1]"}},
       .build = unary<contiguous>},
      {.name = "to",
       .group = Group::storage,
       .params = {operand(), main_param("device", word, "host, opencl[:N], cuda[:N] or gpu")},
       .summary = "Run the later stages on a device.",
       .examples = {{"[1, 2] | to(host)", "[1, 2]"}},
       .build = [](const Arguments& args) { return to(args[0], args.get<std::string>("device")); }},
  };
}

}  // namespace nxa::pipeline
