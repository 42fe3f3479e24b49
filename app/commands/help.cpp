#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "app/cli/command.hpp"
#include "app/report/table.hpp"
#include "app/report/words.hpp"
#include "array/dtype.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "nxa/io.hpp"
#include "pipeline/operations.hpp"

namespace nxa::app {
namespace {

using pipeline::Operation;
using Terms = std::vector<std::pair<std::string, std::string>>;

constexpr int widest_term = 24;

int page_width() { return std::min(terminal_columns(80), 100); }

/// Goes on from column `indent`, and returns to it on each further line.
void print_indented(std::string_view text, int indent = 0) {
  int spaces = 0;
  for (const std::string& line : wrapped(text, page_width() - indent)) {
    print_line(std::string(std::exchange(spaces, indent), ' ') + line);
  }
}

void print_paragraphs(std::string_view text) {
  for (const std::string_view paragraph : split(text, '\n')) {
    print_line();
    print_indented(paragraph);
  }
}

void print_title(std::string_view title) {
  print_line();
  print_line(styled(title, Style::bold));
}

/// A section of terms, each with its meaning beside it.
void print_terms(std::string_view title, const Terms& terms) {
  if (terms.empty()) return;
  print_title(title);
  const int widest = page_width() >= 60 ? widest_term : page_width() / 4;
  int width = 4;
  for (const auto& [term, meaning] : terms) {
    if (columns_of(term) <= widest) width = std::max(width, columns_of(term));
  }
  for (const auto& [term, meaning] : terms) {
    print("  " + styled(term, Style::cyan));
    print(columns_of(term) > width ? '\n' + std::string(width + 4, ' ')
                                   : std::string(width + 2 - columns_of(term), ' '));
    print_indented(meaning, width + 4);
  }
}

void print_flags(std::string_view title, std::span<const Flag* const> flags) {
  Terms terms;
  for (const Flag* flag : flags) {
    std::string term = flag->alias.empty() ? "    " : fmt::format("{}, ", flag->alias);
    term += flag->name;
    if (!flag->value.empty()) term += fmt::format(" {}", flag->value);
    terms.emplace_back(term, fmt::format("{}{}", flag->help, flag->repeats ? " Repeatable." : ""));
  }
  print_terms(title, terms);
}

void print_overview() {
  print_indented("nxa: slice, transform and inspect n-dimensional arrays of any size");
  print_title("Usage");
  Terms commands;
  for (const Command* command : all_commands) {
    print_line(fmt::format("  nxa {} {}", command->name, command->usage));
    commands.emplace_back(command->name, command->summary);
  }
  print_terms("Commands", commands);
  Terms formats;
  for (const FileFormat& format : file_formats()) {
    formats.emplace_back(format.name, fmt::format("{}", fmt::join(format.suffixes, " ")));
  }
  print_terms("Formats", formats);
  print_flags("Flags of every command", flags::common);
  print_paragraphs(
      "INPUT and OUTPUT are PATH or PATH:NAME, as in run.h5:/grid/temp; - is standard input or "
      "output. The exit status is 0 for success, 1 if diff finds a difference or verify damage, "
      "and 2 for any error.\n"
      "See 'nxa help COMMAND', 'nxa help operations' and 'nxa help dtypes'.");
}

void print_command(const Command& command) {
  print_line(styled(fmt::format("nxa {} {}", command.name, command.usage), Style::bold));
  print_paragraphs(command.summary);
  print_paragraphs(command.detail);
  print_flags("Flags", command.flags);
  print_flags("Flags of every command", flags::common);
  print_title("Examples");
  for (const std::string_view example : command.examples) print_line(fmt::format("  {}", example));
}

void print_operations() {
  print_indented(
      "A pipeline is stages joined by '|'. In each, x is the array that flows in, and is the first "
      "operand unless another is given: sum(0) is sum(x, 0). 'nxa help NAME' describes an "
      "operation.");
  const auto operations = pipeline::all_operations();
  for (auto next = operations.begin(); next != operations.end();) {
    const pipeline::Group group = next->group;
    Terms terms;
    for (; next != operations.end() && next->group == group; ++next) {
      terms.emplace_back(next->name, next->summary);
    }
    print_terms(pipeline::title_of(group), terms);
  }
}

void print_operation(const Operation& operation) {
  for (const std::string& usage : usage_of(operation)) print_line(styled(usage, Style::bold));
  print_paragraphs(operation.summary);
  print_paragraphs(operation.detail);
  Terms parameters;
  for (const pipeline::Param& param : operation.params) {
    if (!param.help.empty()) parameters.emplace_back(param.name, param.help);
  }
  print_terms("Parameters", parameters);
  print_title(operation.examples.size() == 1 ? "Example" : "Examples");
  for (const pipeline::Example& example : operation.examples) {
    print_line("  $ " + command_of(example));
    for (const std::string_view line : split(example.output, '\n')) {
      print_line(line.empty() ? "" : fmt::format("  {}", line));
    }
  }
}

std::string values_of(Dtype dtype) {
  switch (dtype) {
    case Dtype::float64: return "15 digits, up to 1.8e+308";
    case Dtype::float32: return "7 digits, up to 3.4e+38";
    case Dtype::float16: return "3 digits, up to 65504";
    case Dtype::bfloat16: return "2 digits, up to 3.4e+38";
    case Dtype::float8_e4m3fn: return "up to 448; no infinity";
    case Dtype::float8_e5m2: return "up to 57344";
    case Dtype::float4_e2m1fn: return "0, 0.5, 1, 1.5, 2, 3, 4, 6, with either sign";
    default: break;
  }
  if (kind_of(dtype) == Kind::boolean) return "true, false";
  if (kind_of(dtype) == Kind::complex) return fmt::format("two {} parts", part_of(dtype));
  const std::uint64_t highest = ~std::uint64_t{0} >> (64 - bits_of(dtype));
  return is_signed(dtype) ? fmt::format("-{} to {}", highest / 2 + 1, highest / 2)
                          : fmt::format("0 to {}", highest);
}

void print_dtypes() {
  Table table({{.title = "dtype", .style = Style::cyan},
               {"aliases"},
               {"bits", Table::Align::right},
               {"values"}});
  for (const Dtype dtype : all_dtypes) {
    table.add_row({std::string(name_of(dtype)), std::string(aliases_of(dtype)),
                   std::to_string(bits_of(dtype)), values_of(dtype)});
  }
  table.print();
  print_paragraphs("Any letter case will do. 'nxa help cast' says how values convert.");
}

[[noreturn]] void fail_on_unknown_topic(std::string_view topic) {
  std::vector<std::string_view> topics{"operations", "dtypes"};
  for (const Command* command : all_commands) topics.push_back(command->name);
  for (const Operation& operation : pipeline::all_operations()) topics.push_back(operation.name);
  const std::string nearest = suggestion(topic, topics);
  fail("there is no help on '{}'{}", topic,
       nearest.empty() ? "; name a command, an operation, 'operations' or 'dtypes'" : nearest);
}

int help(const Arguments& arguments, const Options& /*options*/) {
  const auto topic = arguments.operand(0);
  if (arguments.has(flags::version)) {
    print_line("nxa " NXA_VERSION);
  } else if (!topic) {
    print_overview();
  } else if (topic == "operations") {
    print_operations();
  } else if (topic == "dtypes") {
    print_dtypes();
  } else if (const Command* command = find_command(*topic)) {
    print_command(*command);
  } else if (const Operation* operation =
                 pipeline::find_operation(topic->substr(0, topic->find("()")))) {
    print_operation(*operation);
  } else {
    fail_on_unknown_topic(*topic);
  }
  return exit_success;
}

}  // namespace

const Command help_command{
    .name = "help",
    .usage = "[TOPIC]",
    .most_operands = 1,
    .summary = "Describe a command, an operation, 'operations' or 'dtypes'.",
    .examples = {"nxa help run", "nxa help window", "nxa help //"},
    .run = help,
};

}  // namespace nxa::app
