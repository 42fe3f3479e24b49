#include "pipeline/operations.hpp"

#include <algorithm>
#include <array>
#include <iterator>

#include "pipeline/lexer.hpp"
#include "pipeline/table.hpp"

namespace nxa::pipeline {
namespace {

/// "+" for "a + b"; empty if the operation has no infix operator.
std::string_view infix_symbol(const Operation& operation) {
  const std::string_view syntax = operation.syntax;
  const bool is_infix = syntax.starts_with("a ") && syntax.ends_with(" b");
  return is_infix ? syntax.substr(2, syntax.size() - 4) : "";
}

std::string spelling_of(const Param& param) {
  if (param.type == ParamType::extents) return "NAME=extent...";
  if (param.type == ParamType::values) return "NAME=value...";
  if (param.type == ParamType::labels) return "AXIS=labels...";
  if (param.passing != Passing::named && param.fallback.empty()) return std::string(param.name);
  return fmt::format("{}={}", param.name, param.fallback);
}

}  // namespace

std::span<const Operation> all_operations() {
  static const std::vector<Operation> table = [] {
    std::vector<Operation> rows;
    for (const auto part :
         {view_and_storage_rows, label_rows, time_rows, elementwise_rows, reduction_rows,
          ordering_rows, assembly_rows, mask_rows, algebra_rows, source_rows, random_rows}) {
      std::ranges::move(part(), std::back_inserter(rows));
    }
    return rows;
  }();
  return table;
}

const Operation* find_operation(std::string_view name) {
  if (name.empty()) return nullptr;
  for (const Operation& operation : all_operations()) {
    if (operation.name == name || infix_symbol(operation) == name) return &operation;
  }
  return nullptr;
}

std::vector<std::string> usage_of(const Operation& operation) {
  std::vector<std::string> ways;
  if (!operation.syntax.empty()) ways.emplace_back(operation.syntax);
  if (!is_identifier(operation.name)) return ways;
  std::string params;
  for (const Param& param : operation.params) {
    if (param.passing == Passing::main) {
      params += "; ";
    } else if (!params.empty()) {
      params += ", ";
    }
    params += spelling_of(param);
  }
  ways.push_back(fmt::format("{}({})", operation.name, params));
  return ways;
}

std::string command_of(const Example& example) {
  return fmt::format("nxa run {}'{}'", example.pipeline.starts_with('-') ? "-- " : "",
                     example.pipeline);
}

std::string_view title_of(Group group) {
  constexpr std::array titles{"Views",
                              "Storage",
                              "Labels",
                              "Elementwise",
                              "Reductions and scans",
                              "Sorting and counting",
                              "Assembly and indexing",
                              "Linear algebra",
                              "Sources",
                              "Random numbers"};
  return titles[static_cast<int>(group)];
}

}  // namespace nxa::pipeline
