// The operation table. Parsing, help and the tested examples all come from its rows.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "nxa/expr.hpp"

namespace nxa::pipeline {

/// In the order in which help lists them.
enum class Group {
  view,
  storage,
  labels,
  elementwise,
  reduction,
  ordering,
  assembly,
  algebra,
  source,
  random
};

enum class ParamType {
  array,       ///< Any pipeline.
  arrays,      ///< One or more, by position.
  grouping,    ///< A string, a word such as `month`, an integer, or else any pipeline.
  integer,     ///< From here on, constants.
  integers,    ///< A list, or one alone.
  pairs,       ///< A list of lists of two integers, or one integer alone.
  number,      ///< An integer or a float.
  numbers,     ///< A list of those, or one alone.
  flag,        ///< true or false.
  dtype,       ///< A word.
  word,        ///< Bare or quoted.
  words,       ///< One or more of those, by position.
  axis,        ///< A number, or a name.
  axes,        ///< A list of those, or one alone.
  new_axis,    ///< A number, or the name of a new first axis.
  new_axes,    ///< Likewise.
  subscripts,  ///< What stands between `[` and `]`.
  extents,     ///< Any number of `NAME=extent`.
  values,      ///< Any number of `NAME=value`: a word, numbers, or None.
  labels,      ///< Any number of `AXIS=labels`: one, a list, a range or an array.
};

/// How an argument may be given, beside by name.
enum class Passing {
  named,     ///< In no other way.
  position,  ///< In its turn. The first may be left out if it is an array, and is then `x`.
  main,      ///< After the operand, if that is given; a list may drop its brackets.
};

struct Param {
  std::string_view name;
  ParamType type{};
  Passing passing{};
  std::string_view help;
  bool optional = false;
  std::string_view fallback;  ///< The default as it would be typed, if it can be.
  bool takes_none = false;    ///< It must be given, but None stands for nothing.
};

/// A pipeline that needs no input, and what `nxa run` prints for it, less the last line break.
struct Example {
  std::string_view pipeline;
  std::string_view output;
};

class Arguments;

struct Operation {
  std::string_view name;    ///< An operator that has no name goes by its symbol.
  std::string_view syntax;  ///< Of its operator, if it has one: "a + b".
  Group group{};
  std::vector<Param> params;  ///< The operands first.
  std::string_view summary;   ///< One short sentence.
  std::string_view detail;    ///< A paragraph, not wrapped; may be empty.
  std::vector<Example> examples;
  Expr (*build)(const Arguments&) = nullptr;
  bool needs_every_operand = false;  ///< The first may not be left out.
  bool renames = false;              ///< Its values name axes, coordinates or a group's arrays.
  bool tests_numbers = false;        ///< On a piped-in boolean, a sign that `|` was meant as `or`.
  bool selects = false;              ///< It takes text along its axes, as views do.
  bool may_count = false;            ///< It may read its operands to learn its shape.
};

/// Ordered by group.
[[nodiscard]] std::span<const Operation> all_operations();

/// The operation of this name or infix symbol ("add", "+"), or null.
[[nodiscard]] const Operation* find_operation(std::string_view name);

/// The ways to write it, one or two: "sum(a; axis=, keepdims=false)"; "a + b" and "add(a, b)".
[[nodiscard]] std::vector<std::string> usage_of(const Operation& operation);

/// "nxa run 'arange(3)'"
[[nodiscard]] std::string command_of(const Example& example);

/// "Views"
[[nodiscard]] std::string_view title_of(Group group);

}  // namespace nxa::pipeline
