#include "app/cli/cluster.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "app/report/terminal.hpp"
#include "base/fail.hpp"
#include "base/file.hpp"
#include "engine/execute.hpp"
#include "team/ledger.hpp"

namespace nxa::app {
namespace {

/// All that may not differ between ranks.
std::string job_text(const Command& command, const Arguments& arguments) {
  std::set<std::string> given;
  for (const auto& [flag, values] : arguments.given) {
    if (flag != &flags::threads)
      given.insert(fmt::format("{} {}", flag->name, fmt::join(values, " ")));
  }
  return fmt::format("{} {} {} {}", NXA_VERSION, command.name, fmt::join(arguments.operands, " "),
                     fmt::join(given, " "));
}

/// The plan follows the budget, so all take that of the smallest host.
Options options_for(const std::shared_ptr<Team>& team, const Arguments& arguments) {
  Options options = with_defaults(options_of(arguments));
  team->unite("the budget", options.memory,
              [](std::int64_t& own, std::int64_t later) { own = std::min(own, later); });
  options.team = team;
  if (team->leads()) return options;
  dup2(File::open("/dev/null", O_WRONLY).descriptor(), STDOUT_FILENO);
  options.on_progress = nullptr;
  if (!arguments.has(flags::strict)) options.on_warning = [](const std::string& /*message*/) {};
  return options;
}

}  // namespace

int run_on_cluster(const Command& command, const Arguments& arguments,
                   const std::shared_ptr<Team>& team) try {
  return team->run([&] {
    team->meet(job_text(command, arguments));
    open_ledger();
    const int status = command.run(arguments, options_for(team, arguments));
    compare_ledgers(*team);
    flush_output();
    return status;
  });
} catch (const Stopped&) {
  return exit_error;
}

}  // namespace nxa::app
