#include <unistd.h>

#include <algorithm>
#include <exception>
#include <new>

#include "app/cli/cluster.hpp"
#include "app/cli/command_line.hpp"
#include "app/cli/launcher.hpp"
#include "app/cli/process.hpp"
#include "app/cli/spelling.hpp"
#include "app/report/terminal.hpp"
#include "nxa/error.hpp"

int main(int argc, char** argv) {
  using namespace nxa::app;
  prepare_process();
  const std::vector<std::string> words(argv + (argc > 0 ? 1 : 0), argv + argc);
  const bool follows = std::ranges::count(words, flags::mpi.name) > 0 && launched_rank() != 0;
  // A launcher ends all ranks when one fails, so rank 0 gets the time to tell an error that they
  // all have.
  constexpr int seconds_for_rank_0 = 5;
  const auto report = [&](std::string_view error) {
    if (follows) sleep(seconds_for_rank_0);
    print_error(error);
  };
  std::shared_ptr<nxa::Team> team;  // No rank ends before all have let go of it.
  try {
    const auto [command, arguments] = parse_command_line(words);
    if (arguments.has(flags::mpi)) team = join_mpi();
    const int status = team ? run_on_cluster(*command, arguments, team)
                            : command->run(arguments, options_of(arguments));
    flush_output();
    return status;
  } catch (const std::bad_alloc&) {
    report("out of memory; a smaller --memory may help");
  } catch (const nxa::Error& error) {
    report(spelled(error.message()));
  } catch (const std::exception& error) {
    report(error.what());
  }
  return exit_error;
}
