// Copies nxa-pipeline(7) from standard input to standard output, with an entry for each operation
// in the place that it marks.
#include <fmt/ranges.h>

#include <iostream>
#include <string>

#include "pipeline/operations.hpp"

namespace {

using nxa::pipeline::Operation;

constexpr std::string_view mark = "<!-- The build puts an entry for each operation here. -->";

/// The table's prose is plain text.
std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : text) {
    if (std::string_view("\\`*_[]<>&|~").find(c) != std::string_view::npos) result += '\\';
    result += c;
  }
  return result;
}

void print_entry(const Operation& operation) {
  fmt::print("**`{}`**\n\n", fmt::join(usage_of(operation), "`**, **`"));
  fmt::print("> {} {}\n", escaped(operation.summary), escaped(operation.detail));
  for (const nxa::pipeline::Param& param : operation.params) {
    if (!param.help.empty()) fmt::print(">\n> *{}*: {}\n", param.name, escaped(param.help));
  }
  std::string examples;
  for (const auto& example : operation.examples) {
    examples += fmt::format("$ {}\n{}\n", command_of(example), example.output);
  }
  fmt::print(">\n> ```\n> ");
  for (const char c : examples) fmt::print("{}{}", c, c == '\n' ? "> " : "");
  fmt::print("```\n\n");
}

void print_operations() {
  std::string_view title;
  for (const Operation& operation : nxa::pipeline::all_operations()) {
    if (title != title_of(operation.group)) {
      title = title_of(operation.group);
      fmt::print("## {}\n\n", title);
    }
    print_entry(operation);
  }
}

}  // namespace

int main() {
  bool marked = false;
  for (std::string line; std::getline(std::cin, line);) {
    marked = marked || line == mark;
    line == mark ? print_operations() : fmt::print("{}\n", line);
  }
  if (!marked) fmt::print(stderr, "there is no line {}\n", mark);
  return marked ? 0 : 1;
}
