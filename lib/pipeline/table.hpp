// What the files that hold the operation table's rows share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "nxa/ops.hpp"
#include "pipeline/operations.hpp"
#include "pipeline/program.hpp"

namespace nxa::pipeline {

[[nodiscard]] std::vector<Operation> view_and_storage_rows();
[[nodiscard]] std::vector<Operation> label_rows();
[[nodiscard]] std::vector<Operation> time_rows();
[[nodiscard]] std::vector<Operation> elementwise_rows();
[[nodiscard]] std::vector<Operation> reduction_rows();
[[nodiscard]] std::vector<Operation> ordering_rows();
[[nodiscard]] std::vector<Operation> assembly_rows();
[[nodiscard]] std::vector<Operation> mask_rows();
[[nodiscard]] std::vector<Operation> algebra_rows();
[[nodiscard]] std::vector<Operation> source_rows();
[[nodiscard]] std::vector<Operation> random_rows();

[[nodiscard]] constexpr Param operand(std::string_view name = "a", std::string_view help = "") {
  return {name, ParamType::array, Passing::position, help};
}

[[nodiscard]] constexpr Param main_param(std::string_view name, ParamType type,
                                         std::string_view help) {
  return {name, type, Passing::main, help};
}

[[nodiscard]] constexpr Param optional_main(std::string_view name, ParamType type,
                                            std::string_view help, std::string_view fallback = "") {
  return {name, type, Passing::main, help, true, fallback};
}

[[nodiscard]] constexpr Param option(std::string_view name, ParamType type,
                                     std::string_view fallback, std::string_view help) {
  return {name, type, Passing::named, help, true, fallback};
}

inline constexpr Param last_axis = optional_main("axis", ParamType::axis, "one axis", "-1");

template <Expr (*Function)(const Expr&)>
Expr unary(const Arguments& args) {
  return Function(args[0]);
}

}  // namespace nxa::pipeline
