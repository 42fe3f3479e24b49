// A parsed pipeline: a flat list of steps, each of which uses only earlier ones. Names, constants
// and arguments are settled; dtypes and shapes are not.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "nxa/ops.hpp"
#include "nxa/pipeline.hpp"
#include "pipeline/operations.hpp"
#include "pipeline/place.hpp"

namespace nxa {
namespace pipeline {

/// The result of a step.
struct StepRef {
  std::size_t index = 0;
};

using Extents = std::map<std::string, std::int64_t>;

/// A word, weak numbers, or nothing for None.
using Values = std::map<std::string, std::variant<std::monostate, std::string, Expr>>;

/// Axes as they are written, if any of them has a name.
using AxisList = std::vector<std::variant<std::int64_t, std::string>>;

using NamedSubscripts = std::map<std::string, Subscript>;

/// By axis. An array of labels is a step.
using Labellings = std::map<std::string, std::variant<Labelling, StepRef>>;

/// What a call gives for one parameter; nothing for an optional one that it leaves out.
struct Argument {
  Place place;
  std::variant<std::monostate, StepRef, std::vector<StepRef>, std::int64_t, Dims, Expr, bool, Dtype,
               std::string, std::vector<Subscript>, Extents, Values, std::vector<std::string>,
               AxisList, NamedSubscripts, Labellings>
      value;
};

struct Call {
  const Operation* operation = nullptr;
  std::vector<Argument> arguments;  ///< One for each of its parameters.

  /// In `mean(abs)`: what gives the operand, unless that first name is an axis's.
  std::shared_ptr<const Call> operand_instead = {};

  /// Whether its operand is a bare `x` that could be read as the first of its axes, too.
  bool x_may_be_axis = false;

  /// Null if the operation has no such parameter.
  [[nodiscard]] const Argument* find(std::string_view param) const;
};

/// `x`, or a named array.
struct Load {
  std::string name;
  bool is_whole =
      false;  ///< Whether a group stays one, even where each of its arrays has its turn.
};

/// `.grid.temp`. The points may also be part of one name.
using Path = std::vector<std::string>;

struct Member {
  StepRef of;
  Path path;
};

/// `{a: P, b}`
struct Gather {
  std::optional<StepRef> x;  ///< If it has been used so far.
  std::vector<std::pair<std::string, StepRef>> members;
};

/// `.name = P`, or without a value, `del(.name)`.
struct Update {
  Member member;
  std::optional<StepRef> value;
};

/// The end of a stage, whose result is the next stage's `x`.
struct Pipe {
  StepRef from;
  bool top_level = false;
};

struct Step {
  Place place;
  std::variant<Load, Expr, Call, Pipe, Member, Gather, Update> action;  ///< An Expr is a constant.
};

/// For the operations whose shape depends on values.
struct Counting {
  const Options& options;
  bool took_place = false;
};

/// A call's arguments, as an operation's row reads them.
class Arguments {
 public:
  using ArrayOf = std::function<const Expr&(StepRef)>;

  /// The call's axes are numbers. `array_of` gives the results of earlier steps.
  Arguments(const Call& call, const ArrayOf& array_of, Counting& counting)
      : call_(call), array_of_(array_of), counting_(counting) {}

  /// For an operation that is about to read its operands.
  [[nodiscard]] const Options& options_to_count() const {
    counting_.took_place = true;
    return counting_.options;
  }

  /// The array that parameter `i` takes.
  [[nodiscard]] const Expr& operator[](std::size_t i) const {
    return array_of_(std::get<StepRef>(call_.arguments[i].value));
  }

  /// Likewise; nothing if it is given None.
  [[nodiscard]] std::optional<Expr> unless_none(std::size_t i) const {
    if (!std::holds_alternative<StepRef>(call_.arguments[i].value)) return std::nullopt;
    return (*this)[i];
  }

  /// The array that is given for `param`, if one is.
  [[nodiscard]] std::optional<Expr> find_array(std::string_view param) const {
    const std::optional<StepRef> step = find<StepRef>(param);
    return step ? std::optional(array_of_(*step)) : std::nullopt;
  }

  /// The arrays of a parameter that takes several.
  [[nodiscard]] std::vector<Expr> arrays(std::size_t i) const {
    std::vector<Expr> all;
    for (const StepRef step : std::get<std::vector<StepRef>>(call_.arguments[i].value)) {
      all.push_back(array_of_(step));
    }
    return all;
  }

  [[nodiscard]] std::map<std::string, Labelling> labels(std::string_view param) const {
    std::map<std::string, Labelling> all;
    for (const auto& [axis, given] : get<Labellings>(param)) {
      const auto* step = std::get_if<StepRef>(&given);
      all.emplace(axis, step != nullptr ? Labelling(array_of_(*step)) : std::get<Labelling>(given));
    }
    return all;
  }

  /// Nothing if the argument is left out, or the operation has no such parameter. `Value` is
  /// std::int64_t, Dims, Expr, bool, Dtype, std::string and so on, in the order of ParamType.
  template <class Value>
  [[nodiscard]] std::optional<Value> find(std::string_view param) const {
    const Argument* argument = call_.find(param);
    if (argument == nullptr || !std::holds_alternative<Value>(argument->value)) return std::nullopt;
    return std::get<Value>(argument->value);
  }

  /// For a parameter that is required or has a fallback.
  template <class Value>
  [[nodiscard]] Value get(std::string_view param) const {
    return find<Value>(param).value();
  }

 private:
  const Call& call_;
  const ArrayOf& array_of_;
  Counting& counting_;
};

}  // namespace pipeline

struct Pipeline::Program {
  std::string text;
  std::vector<pipeline::Step> steps;  ///< The last is a top-level Pipe.
};

}  // namespace nxa
