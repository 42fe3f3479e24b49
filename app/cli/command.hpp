#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

#include "app/cli/arguments.hpp"

namespace nxa::app {

inline constexpr int exit_success = 0;
inline constexpr int exit_found = 1;  ///< A difference, or damage.
inline constexpr int exit_error = 2;

/// Parsing and help both come from this description.
struct Command {
  static constexpr std::size_t any_number = std::numeric_limits<std::size_t>::max();

  std::string_view name;
  std::string_view usage;  ///< What follows the name: "PIPELINE [INPUT]".
  std::size_t least_operands = 0;
  std::size_t most_operands = 0;
  std::string_view summary;
  std::string_view detail;         ///< Paragraphs, each on one line.
  std::vector<const Flag*> flags;  ///< Beside the common ones.
  std::vector<std::string_view> examples;

  /// Returns the exit status, or throws Error.
  int (*run)(const Arguments& arguments, const Options& options) = nullptr;
};

/// A command's own flags, then those that open_operand follows.
[[nodiscard]] inline std::vector<const Flag*> with_input_flags(std::vector<const Flag*> own) {
  own.insert(own.end(), {&flags::name, &flags::raw, &flags::unpack, &flags::allow_external,
                         &flags::from, &flags::dtype, &flags::shape, &flags::skip, &flags::endian,
                         &flags::order, &flags::skip_rows});
  return own;
}

extern const Command run_command;
extern const Command convert_command;
extern const Command show_command;
extern const Command info_command;
extern const Command explain_command;
extern const Command verify_command;
extern const Command devices_command;
extern const Command stats_command;
extern const Command plot_command;
extern const Command diff_command;
extern const Command help_command;
extern const Command completion_command;

/// What the completion scripts call. It is not listed.
extern const Command complete_command;

/// In the order in which help lists them.
inline constexpr const Command* all_commands[] = {
    &run_command,    &convert_command, &info_command,    &show_command,
    &stats_command,  &plot_command,    &explain_command, &diff_command,
    &verify_command, &devices_command, &help_command,    &completion_command};

/// Null if there is none.
[[nodiscard]] inline const Command* find_command(std::string_view name) {
  for (const Command* command : all_commands) {
    if (command->name == name) return command;
  }
  return name == complete_command.name ? &complete_command : nullptr;
}

/// Its own, then the common ones.
[[nodiscard]] inline std::vector<const Flag*> flags_of(const Command& command) {
  std::vector<const Flag*> taken = command.flags;
  for (const Flag* flag : flags::common) taken.push_back(flag);
  return taken;
}

}  // namespace nxa::app
