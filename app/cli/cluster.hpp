#pragma once

#include "app/cli/command.hpp"

namespace nxa::app {

/// Runs the command as one rank of a job, for --mpi. Once the ranks have met, only rank 0
/// prints, or throws an Error.
[[nodiscard]] int run_on_cluster(const Command& command, const Arguments& arguments,
                                 const std::shared_ptr<Team>& team);

}  // namespace nxa::app
