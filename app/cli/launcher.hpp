#pragma once

#include <memory>

#include "team/team.hpp"

namespace nxa::app {

/// Loads the module for the MPI that has launched this process, and joins its other ranks. Throws
/// Error if there is no module, or if the launcher has started more ranks than that MPI finds.
[[nodiscard]] std::shared_ptr<Team> join_mpi();

/// As the launcher tells, or else 0.
[[nodiscard]] int launched_rank();

}  // namespace nxa::app
