// A parsed pipeline: a flat list of steps, each of which uses only earlier ones. Names, constants
// and arguments are settled; dtypes and shapes are not.
#pragma once

#include <cstddef>
#include <cstdint>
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

/// What a call gives for one parameter; nothing for an optional one that it leaves out.
struct Argument {
  Place place;
  std::variant<std::monostate, StepRef, std::vector<StepRef>, std::int64_t, Dims, Expr, bool, Dtype,
               std::string, std::vector<Subscript>, Extents, Values, std::vector<std::string>>
      value;
};

struct Call {
  const Operation* operation = nullptr;
  std::vector<Argument> arguments;  ///< One for each of its parameters.

  /// Null if the operation has no such parameter.
  [[nodiscard]] const Argument* find(std::string_view param) const;
};

/// `x`, or a named array.
struct Load {
  std::string name;
};

/// The end of a stage, whose result is the next stage's `x`.
struct Pipe {
  StepRef from;
  bool top_level = false;
};

struct Step {
  Place place;
  std::variant<Load, Expr, Call, Pipe> action;  ///< An Expr is a constant.
};

/// A call's arguments, as an operation's row reads them.
class Arguments {
 public:
  /// `results` are those of the earlier steps.
  Arguments(const Call& call, std::span<const Expr> results) : call_(call), results_(results) {}

  /// The array that parameter `i` takes.
  [[nodiscard]] const Expr& operator[](std::size_t i) const {
    return results_[std::get<StepRef>(call_.arguments[i].value).index];
  }

  /// Likewise; nothing if it is given None.
  [[nodiscard]] std::optional<Expr> unless_none(std::size_t i) const {
    if (!std::holds_alternative<StepRef>(call_.arguments[i].value)) return std::nullopt;
    return (*this)[i];
  }

  /// The array that is given for `param`, if one is.
  [[nodiscard]] std::optional<Expr> find_array(std::string_view param) const {
    const std::optional<StepRef> step = find<StepRef>(param);
    return step ? std::optional(results_[step->index]) : std::nullopt;
  }

  /// The arrays of a parameter that takes several.
  [[nodiscard]] std::vector<Expr> arrays(std::size_t i) const {
    std::vector<Expr> all;
    for (const StepRef step : std::get<std::vector<StepRef>>(call_.arguments[i].value)) {
      all.push_back(results_[step.index]);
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
  std::span<const Expr> results_;
};

}  // namespace pipeline

struct Pipeline::Program {
  std::string text;
  std::vector<pipeline::Step> steps;  ///< The last is a top-level Pipe.
};

}  // namespace nxa
