#pragma once

#include <string>
#include <vector>

#include "app/cli/command.hpp"

namespace nxa::app {

struct Invocation {
  const Command* command = nullptr;
  Arguments arguments;  ///< With only flags that the command takes, and operands as it needs.
};

/// `words` follow the program's name. --help and --version go to the help command.
/// Throws Error for bad usage.
[[nodiscard]] Invocation parse_command_line(const std::vector<std::string>& words);

}  // namespace nxa::app
