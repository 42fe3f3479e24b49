#include "pipeline/naming.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "ops/arguments.hpp"

namespace nxa::pipeline {
namespace {

bool is_new(const Param& param) {
  return param.type == ParamType::new_axis || param.type == ParamType::new_axes;
}

bool takes_one(const Param& param) {
  return param.type == ParamType::axis || param.type == ParamType::new_axis;
}

/// Calls `keep` for each name, and removes those for which it says no.
template <class Keep>
void filter_names(Call& call, Keep keep) {
  const auto erase_keys = [&](auto* map) {
    if (map != nullptr) std::erase_if(*map, [&](const auto& each) { return !keep(each.first); });
  };
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    auto& value = call.arguments[i].value;
    erase_keys(std::get_if<NamedSubscripts>(&value));
    erase_keys(std::get_if<Labellings>(&value));
    if (call.operation->renames) erase_keys(std::get_if<Values>(&value));
    auto* axes = std::get_if<AxisList>(&value);
    if (axes == nullptr || is_new(call.operation->params[i])) continue;
    std::erase_if(*axes, [&](const auto& axis) {
      return axis.index() == 1 && !keep(std::get<std::string>(axis));
    });
  }
}

bool has_names(const Argument& argument) {
  return std::holds_alternative<AxisList>(argument.value) ||
         std::holds_alternative<NamedSubscripts>(argument.value);
}

/// Named axes that are new come first, and their names go to `fresh`.
Dims numbers_of(const AxisList& axes, const Param& param, const Expr& operand,
                std::vector<std::string>& fresh) {
  Dims numbers;
  for (const auto& axis : axes) {
    const auto* name = std::get_if<std::string>(&axis);
    if (name != nullptr && is_new(param)) fresh.push_back(*name);
    numbers.push_back(name == nullptr ? std::get<std::int64_t>(axis)
                      : is_new(param) ? numbers.size()
                                      : axis_named(operand, *name));
  }
  if (!fresh.empty() && fresh.size() != axes.size())
    fail("new axes have all names, or all numbers");
  if (takes_one(param) && numbers.size() != 1) fail("it takes one axis, not {}", numbers.size());
  return numbers;
}

}  // namespace

std::vector<std::string> names_in(const Call& call) {
  std::vector<std::string> names;
  Call copy = call;
  filter_names(copy, [&](const std::string& name) {
    names.push_back(name);
    return true;
  });
  return names;
}

bool knows(const Call& call, const Expr& operand, const std::string& name) {
  return std::ranges::count(operand.axis_names(), name) > 0 ||
         (call.operation->renames && operand.coordinates().contains(name));
}

Call narrowed(Call call, const Expr& operand) {
  filter_names(call, [&](const std::string& name) { return knows(call, operand, name); });
  return call;
}

Call with_operand(Call call, StepRef operand) {
  const std::span<const Param> params = call.operation->params;
  const auto main = std::ranges::find(params, Passing::main, &Param::passing);
  auto& value = call.arguments[main - params.begin()].value;
  auto& axes = std::get<AxisList>(value);
  axes.erase(axes.begin());
  if (axes.empty() && !main->optional) fail("{}: {} is missing", call.operation->name, main->name);
  if (axes.empty()) value = {};
  if (axes.empty() && !main->fallback.empty())
    value = std::int64_t{std::stoi(std::string(main->fallback))};
  call.arguments[0].value = operand;
  call.operand_instead = nullptr;
  return call;
}

void refuse_two_readings(const Call& call, const Expr& operand) {
  if (!call.x_may_be_axis || !knows(call, operand, "x")) return;
  const std::span<const Param> params = call.operation->params;
  const Param& main = *std::ranges::find(params, Passing::main, &Param::passing);
  const std::vector<std::string> others = names_in(call);
  const bool takes_all_axes = main.name == "axes";
  if (is_new(main) || (takes_one(main) && !others.empty()) ||
      (takes_all_axes && std::ssize(others) + 1 != operand.rank()))
    return;
  const std::string rest = fmt::format("{}", fmt::join(others, ", "));
  fail(
      "{0}: x is the array, but also one of its axes; write {0}(\"x\"{1}{2}) for the axis, or "
      "{0}{3} for the array",
      call.operation->name, rest.empty() ? "" : ", ", rest, rest.empty() ? "" : "(" + rest + ")");
}

std::vector<StepRef> operands_of(const Call& call) {
  std::vector<StepRef> operands;
  for (const Argument& argument : call.arguments) {
    if (const auto* step = std::get_if<StepRef>(&argument.value)) operands.push_back(*step);
    if (const auto* steps = std::get_if<std::vector<StepRef>>(&argument.value))
      operands.insert(operands.end(), steps->begin(), steps->end());
    if (const auto* labellings = std::get_if<Labellings>(&argument.value)) {
      for (const auto& [axis, labels] : *labellings) {
        if (const auto* step = std::get_if<StepRef>(&labels)) operands.push_back(*step);
      }
    }
  }
  return operands;
}

Expr built(const Call& call, const Arguments::ArrayOf& array_of, Counting& counting) {
  if (std::ranges::none_of(call.arguments, has_names))
    return call.operation->build(Arguments(call, array_of, counting));

  const Expr& operand = array_of(operands_of(call)[0]);
  Call numbered = call;
  std::vector<std::string> fresh;
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    const Param& param = call.operation->params[i];
    auto& value = numbered.arguments[i].value;
    try {
      if (const auto* subscripts = std::get_if<NamedSubscripts>(&value))
        value = by_name(operand, *subscripts);
      if (const auto* axes = std::get_if<AxisList>(&value)) {
        const Dims numbers = numbers_of(*axes, param, operand, fresh);
        value = takes_one(param) ? decltype(Argument::value)(numbers[0]) : numbers;
      }
    } catch (const Error& error) {
      ops::fail_in(param.name, "{}", error.message());
    }
  }
  Expr result = call.operation->build(Arguments(numbered, array_of, counting));
  if (fresh.empty()) return result;
  std::vector<std::string> names = result.axis_names();
  std::ranges::copy(fresh, names.begin());
  return name_axes(result, names);
}

}  // namespace nxa::pipeline
