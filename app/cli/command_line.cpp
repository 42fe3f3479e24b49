// The only file that includes CLI11, which is slow to compile.
#include "app/cli/command_line.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "nxa/io.hpp"

namespace nxa::app {
namespace {

CLI::Option* declare(CLI::App& parser, const Flag& flag) {
  const std::string names =
      flag.alias.empty() ? std::string(flag.name) : fmt::format("{},{}", flag.alias, flag.name);
  if (flag.value.empty()) return parser.add_flag(names)->disable_flag_override();
  return parser.add_option(names)->expected(1)->type_name(std::string(flag.value))->take_all();
}

[[noreturn]] void fail_on_unknown_flag(std::string_view word,
                                       const std::map<const Flag*, CLI::Option*>& known) {
  if (!word.starts_with("--")) {
    fail("unknown flag '{}'; a pipeline or path that starts with '-' goes after '--'", word);
  }
  word = word.substr(0, word.find('='));
  std::vector<std::string_view> names;
  names.reserve(known.size());
  for (const auto& [flag, option] : known) names.push_back(flag->name);
  std::ranges::sort(names);
  fail("unknown flag '{}'{}", word, suggestion(word, names));
}

bool looks_like_flag(std::string_view word) {
  return word.size() > 1 && word[0] == '-' && word.find_first_of("0123456789.:") != 1;
}

/// Sorts the words into operands and the flags of any command.
Arguments read_words(const std::vector<std::string>& words) {
  CLI::App parser;
  parser.set_help_flag();
  // Operands come as extras, since CLI11 would take a positional "[min, max]" for a list of two.
  parser.allow_extras();
  std::map<const Flag*, CLI::Option*> known;
  for (const Command* command : all_commands) {
    for (const Flag* flag : flags_of(*command)) {
      if (!known.contains(flag)) known[flag] = declare(parser, *flag);
    }
  }
  try {
    parser.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError& error) {
    throw Error(error.what());
  }

  Arguments arguments;
  for (const auto& [flag, option] : known) {
    if (option->count() > 1 && !flag->value.empty() && !flag->repeats) {
      fail("{} may be given only once", flag->name);
    }
    if (option->count() > 0) arguments.given[flag] = option->results();
  }
  bool flags_ended = false;
  for (std::string& word : parser.remaining()) {
    if (!flags_ended && word == "--") {
      flags_ended = true;
    } else if (!flags_ended && looks_like_flag(word)) {
      fail_on_unknown_flag(word, known);
    } else {
      arguments.operands.push_back(without_secrets(word));
    }
  }
  return arguments;
}

const Command& command_named(std::string_view name) {
  if (const Command* command = find_command(name)) return *command;
  std::vector<std::string_view> names;
  for (const Command* command : all_commands) names.push_back(command->name);
  const std::string nearest = suggestion(name, names);
  fail("unknown command '{}'{}", name, nearest.empty() ? "; 'nxa help' lists them" : nearest);
}

void check_usage(const Command& command, const Arguments& arguments) {
  const std::vector<const Flag*> taken = flags_of(command);
  for (const auto& [flag, values] : arguments.given) {
    if (std::ranges::find(taken, flag) == taken.end()) {
      fail("{0} does not apply to '{1}'; 'nxa help {1}' lists what does", flag->name, command.name);
    }
  }
  const std::string usage = fmt::format("usage: nxa {} {}", command.name, command.usage);
  if (arguments.operands.size() < command.least_operands) fail("too few arguments; {}", usage);
  if (const auto extra = arguments.operand(command.most_operands)) {
    fail("unexpected argument '{}'; {}", *extra, usage);
  }
}

}  // namespace

Invocation parse_command_line(const std::vector<std::string>& words) {
  Arguments arguments = read_words(words);
  if (arguments.has(flags::help) || arguments.has(flags::version)) {
    if (arguments.operands.size() > 1) arguments.operands.resize(1);
    return {&help_command, std::move(arguments)};
  }
  if (arguments.operands.empty()) fail("no command given; 'nxa help' lists them");
  const Command& command = command_named(arguments.operands.front());
  arguments.operands.erase(arguments.operands.begin());
  check_usage(command, arguments);
  return {&command, std::move(arguments)};
}

}  // namespace nxa::app
