// The shells' scripts are thin: each hands the line so far to `nxa __complete`, which answers from
// the tables of commands, flags, formats and operations, and from the files that the line names.
#include <algorithm>
#include <cctype>
#include <filesystem>
#include <set>
#include <utility>

#include "app/cli/command.hpp"
#include "app/report/terminal.hpp"
#include "app/report/words.hpp"
#include "array/dtype.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "completion_scripts.hpp"
#include "nxa/io.hpp"
#include "ops/text.hpp"
#include "pipeline/operations.hpp"

namespace nxa::app {
namespace {

/// The words of a shell's line, without their quotes. The last is being typed, and may be empty.
struct TypedLine {
  std::vector<std::string> words{""};
  char open_quote = 0;

  explicit TypedLine(std::string_view line) {
    bool in_word = false;
    for (std::size_t i = 0; i < line.size(); ++i) {
      const char c = line[i];
      if (open_quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0) {
        if (std::exchange(in_word, false)) words.emplace_back();
        continue;
      }
      in_word = true;
      if (c == '\\' && open_quote != '\'') {
        words.back() += line.substr(++i, 1);
      } else if (open_quote == 0 && (c == '\'' || c == '"')) {
        open_quote = c;
      } else if (c == open_quote) {
        open_quote = 0;
      } else {
        words.back() += c;
      }
    }
  }
};

struct Answer {
  std::string_view stem;  ///< The end of the last word, with which a candidate must start.

  /// "words" are whole, "parts" are followed by more, and "files" are left to the shell.
  std::string_view kind = "words";

  std::vector<std::pair<std::string, std::string_view>> candidates;  ///< With their meanings.

  void offer(std::string_view text, std::string_view meaning = "") {
    if (text.starts_with(stem)) candidates.emplace_back(text, meaning);
  }
  void offer_each(std::string_view texts, char separator) {
    for (const std::string_view text : split(texts, separator)) offer(text);
  }
};

void offer_dtypes(Answer& answer) {
  for (const Dtype dtype : all_dtypes) {
    answer.offer(name_of(dtype));
    answer.offer_each(aliases_of(dtype), ' ');
  }
}

void offer_operations(Answer& answer) {
  for (const pipeline::Operation& operation : pipeline::all_operations()) {
    const bool is_word = std::isalpha(static_cast<unsigned char>(operation.name[0])) != 0;
    if (is_word) answer.offer(operation.name, operation.summary);
  }
}

void offer_commands(Answer& answer) {
  for (const Command* command : all_commands) answer.offer(command->name, command->summary);
}

std::string_view last_name(std::string_view text) {
  const auto in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return {std::find_if_not(text.rbegin(), text.rend(), in_name).base(), text.end()};
}

std::string_view without_last(std::string_view text, std::size_t count) {
  text.remove_suffix(count);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

/// The operation whose bracket is still open at the end of `text`, or null.
const pipeline::Operation* open_call(std::string_view text) {
  for (int depth = 0; !text.empty(); text.remove_suffix(1)) {
    depth += int{text.back() == ')'} - int{text.back() == '('};
    if (depth < 0) return pipeline::find_operation(last_name(without_last(text, 1)));
  }
  return nullptr;
}

/// Whether reading `path` neither waits nor takes anything away, as with a pipe it would.
bool is_at_rest(std::string_view path) {
  std::error_code ignored;
  const auto status = std::filesystem::status(path, ignored);
  return is_regular_file(status) || is_directory(status);
}

/// The first input among a line's words; empty if there is none. Text has no names, and would be
/// parsed whole, as a compressed file would be decompressed.
Group input_among(const std::vector<std::string>& words) {
  for (std::size_t i = 2; i < words.size(); ++i) {
    const std::string path = words[i].substr(0, words[i].find(':'));
    const bool is_output =
        words[i - 1] == flags::output.alias || words[i - 1] == flags::output.name;
    if (is_output || !is_at_rest(path) || format_by_suffix(path) == "csv") continue;
    if (path.ends_with(".gz") || path.ends_with(".zst")) continue;
    try {
      return open(words[i], {.raw = true});
    } catch (const Error&) {
      continue;  // The command will say what is wrong, once it is run.
    }
  }
  return {};
}

/// Whether a pipeline takes it without quotes.
bool is_bare_name(std::string_view name) {
  return !name.empty() && last_name(name) == name && (name[0] < '0' || name[0] > '9');
}

/// The ".grid.te" that `text` ends in, or nothing.
std::string_view last_member(std::string_view text) {
  std::string_view rest = text.substr(0, text.size() - last_name(text).size());
  for (; rest.ends_with('.'); rest.remove_suffix(last_name(rest).size())) {
    rest.remove_suffix(1);
    if (last_name(rest).empty()) return text.substr(rest.size());
  }
  return "";
}

void offer_members(Answer& answer, const Group& input) {
  const auto offer = [&](std::string name, const Expr& values) {
    if (!std::ranges::all_of(split(name, '/'), is_bare_name)) return;
    std::ranges::replace(name, '/', '.');
    answer.offer('.' + name, ops::type_name(values));
  };
  for (const auto& [name, variable] : input.variables) {
    if (!name.empty()) offer(name, variable);
  }
  if (!input.is_array()) return;
  for (const auto& [name, values] : input.variables.at("").values().coordinates()) {
    offer(name, values);
  }
}

void offer_axes(Answer& answer, const Group& input) {
  std::set<std::string> axes;
  for (const auto& [name, variable] : input.variables) {
    for (const std::string& axis : variable.values().axis_names()) axes.insert(axis);
  }
  for (const std::string& axis : axes) {
    if (is_bare_name(axis)) answer.offer(axis, "An axis.");
  }
}

/// `line` has all the words, those after the cursor too.
Answer complete_pipeline(std::string_view text, const TypedLine& line) {
  if (Answer members{last_member(text), "parts"}; !members.stem.empty()) {
    offer_members(members, input_among(line.words));
    return members;
  }
  Answer answer{last_name(text), "parts"};
  const std::string_view before = without_last(text, answer.stem.size());
  const std::string_view keyword = before.ends_with('=') ? last_name(without_last(before, 1)) : "";
  bool wants_dtype = false;
  if (const pipeline::Operation* call = open_call(before)) {
    for (const pipeline::Param& param : call->params) {
      const bool next = keyword.empty() ? param.passing == pipeline::Passing::main &&
                                              (before.ends_with('(') || before.ends_with(','))
                                        : param.name == keyword;
      if (next && param.name == "device") {
        answer.offer_each("host opencl cuda gpu", ' ');  // Without waiting for drivers to load.
        return answer;
      }
      wants_dtype = wants_dtype || (next && param.type == pipeline::ParamType::dtype);
      if (before.ends_with(',') && param.passing == pipeline::Passing::named &&
          param.type < pipeline::ParamType::extents) {
        answer.offer(std::string(param.name) + '=', param.help);
      }
    }
  }
  const bool starts_argument =
      keyword == "axis" || before.ends_with('(') || before.ends_with('[') || before.ends_with(',');
  if (starts_argument && !wants_dtype) offer_axes(answer, input_among(line.words));
  wants_dtype ? offer_dtypes(answer) : offer_operations(answer);
  return answer;
}

/// After a file's colon, the names inside it. A pipe is never opened.
Answer complete_input(std::string_view text) {
  const std::size_t colon = text.find(':');
  const std::string path(text.substr(0, colon));
  if (colon == std::string_view::npos || !is_at_rest(path)) return {text, "files"};
  Answer answer{text.substr(colon + 1)};
  const std::string root = answer.stem.starts_with('/') ? "/" : "";
  try {
    const Group group = open(path);
    for (const auto& [name, array] : group.variables) {
      if (!name.empty()) answer.offer(root + name, ops::type_name(array));
    }
  } catch (const Error&) {
    answer.candidates.clear();  // The command will say what is wrong, once it is run.
  }
  return answer;
}

/// `kind` is what help calls the value.
Answer complete_value(std::string_view kind, std::string_view text, const TypedLine& line) {
  if (kind == "PIPELINE") return complete_pipeline(text, line);
  if (kind == "INPUT" || kind == "OUTPUT" || kind == "A" || kind == "B") {
    return complete_input(text);
  }
  if (const std::size_t equals = text.find('='); kind == "NAME=INPUT" && equals != text.npos) {
    return complete_input(text.substr(equals + 1));
  }
  Answer answer{text};
  if (kind == "DTYPE") offer_dtypes(answer);
  if (kind == "CODEC") answer.offer_each("none gzip zstd", ' ');
  if (kind == "KIND") answer.offer_each("float int complex bool", ' ');
  if (kind == "SHELL") answer.offer_each("bash zsh fish", ' ');
  if (kind.find('|') != kind.npos) answer.offer_each(kind, '|');
  if (kind == "FORMAT") {
    for (const FileFormat& format : file_formats()) answer.offer(format.name);
  }
  if (kind == "COMMAND" || kind == "TOPIC") offer_commands(answer);
  if (kind == "TOPIC") {
    answer.offer_each("operations dtypes", ' ');
    offer_operations(answer);
  }
  return answer;
}

/// What the command's usage calls operand `number`: "INPUT" in "PIPELINE [INPUT...] [-o OUTPUT]".
std::string_view operand_kind(const Command& command, std::size_t number) {
  if (number >= command.most_operands) return "";
  const auto words = split(command.usage.substr(0, command.usage.find(" [-")), ' ');
  std::string_view word = words[std::min(number, words.size() - 1)];
  word.remove_prefix(word.find_first_not_of('['));
  return word.substr(0, word.find_first_of(".]"));
}

Answer complete_words(const std::vector<std::string>& words, const TypedLine& line) {
  const Command* command = nullptr;
  const auto flags = [&] { return flags_of(command != nullptr ? *command : help_command); };
  const auto flag_named = [&](std::string_view word) -> const Flag* {
    for (const Flag* flag : flags()) {
      if (!flag->value.empty() && !word.empty() && (word == flag->name || word == flag->alias)) {
        return flag;
      }
    }
    return nullptr;
  };
  const std::string_view last = words.back();
  std::size_t operands = 0;
  bool flags_ended = false;
  for (std::size_t i = 1; i + 1 < words.size(); ++i) {
    if (flags_ended || !words[i].starts_with('-') || words[i] == "-") {
      if (operands++ == 0) command = find_command(words[i]);
    } else if (const Flag* flag = flag_named(words[i])) {
      if (++i + 1 == words.size()) return complete_value(flag->value, last, line);
    } else {
      flags_ended = words[i] == "--";
    }
  }
  if (flags_ended || !last.starts_with('-')) {
    if (operands == 0) return complete_value("COMMAND", last, line);
    return complete_value(command != nullptr ? operand_kind(*command, operands - 1) : "", last,
                          line);
  }
  const std::size_t equals = last.find('=');
  if (const Flag* flag = flag_named(last.substr(0, equals)); flag && equals != last.npos) {
    return complete_value(flag->value, last.substr(equals + 1), line);
  }
  Answer answer{last};
  for (const Flag* flag : flags()) answer.offer(flag->name, flag->help);
  return answer;
}

/// Prints the answer's kind, the last word before the stem, the stem, and then each candidate with
/// a tab and its meaning.
int complete(const Arguments& arguments, const Options& /*options*/) {
  const TypedLine line(arguments.operands[0]);
  const std::string_view last = line.words.back();
  if (last.find('\n') != last.npos) return exit_success;
  const Answer answer = complete_words(line.words, TypedLine(arguments.operands.back()));
  print_line(answer.kind);
  print_line(last.substr(0, last.size() - answer.stem.size()));
  print_line(answer.stem);
  for (const auto& [text, meaning] : answer.candidates) {
    // Inside quotes, not every shell would keep such a name from being read as code.
    const bool unsafe = line.open_quote != 0 && text.find_first_of("'\"\\$`!") != text.npos;
    if (!unsafe && printable(text) == text) print_line(fmt::format("{}\t{}", text, meaning));
  }
  return exit_success;
}

int completion(const Arguments& arguments, const Options& /*options*/) {
  const std::string& shell = arguments.operands[0];
  if (shell != "bash" && shell != "zsh" && shell != "fish") {
    fail("there is no completion for '{}', only for bash, zsh and fish", shell);
  }
  print(shell == "bash" ? bash_script : shell == "zsh" ? zsh_script : fish_script);
  return exit_success;
}

}  // namespace

const Command completion_command{
    .name = "completion",
    .usage = "SHELL",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Print the script that completes nxa's arguments in bash, zsh or fish.",
    .detail =
        "It completes commands, flags, formats, dtypes, the operations in a pipeline, the axes and "
        "members of an input on the line, and after "
        "PATH: the names in that file. An installed nxa has these scripts in place. Otherwise put "
        "'source <(nxa completion bash)' in ~/.bashrc, the same for zsh in ~/.zshrc after "
        "compinit, or 'nxa completion fish | source' in ~/.config/fish/config.fish.",
    .examples = {"nxa completion bash"},
    .run = completion,
};

const Command complete_command{.name = "__complete",
                               .usage = "LINE_SO_FAR [WHOLE_LINE]",
                               .least_operands = 1,
                               .most_operands = 2,
                               .run = complete};

}  // namespace nxa::app
