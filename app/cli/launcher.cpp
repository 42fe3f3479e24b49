#include "app/cli/launcher.hpp"

#include <cstdlib>
#include <filesystem>
#include <vector>

#include "base/fail.hpp"
#include "base/shared_library.hpp"

namespace nxa::app {
namespace {

namespace fs = std::filesystem;

struct Launcher {
  const char* size;
  const char* rank;
};

/// Slurm's come last, as mpirun within a job inherits them from the step that starts its daemons.
constexpr Launcher launchers[] = {{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
                                  {"PMI_SIZE", "PMI_RANK"},
                                  {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"}};

const Launcher* own_launcher() {
  for (const Launcher& launcher : launchers) {
    if (std::getenv(launcher.size) != nullptr) return &launcher;
  }
  return nullptr;
}

int number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text != nullptr ? int(std::strtol(text, nullptr, 10)) : 0;
}

/// Beside the program in a build, and else among the libraries.
fs::path module_path() {
  std::vector<std::string> kinds{"openmpi", "mpich"};
  if (own_launcher() == &launchers[1]) std::swap(kinds[0], kinds[1]);
  if (const char* named = std::getenv("NXA_MPI")) kinds = {named};
  const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path();
  for (const std::string& kind : kinds) {
    for (const fs::path& place : {folder, folder / NXA_MODULES_FROM_PROGRAM}) {
      fs::path path = place / fmt::format("nxa-{}.so", kind);
      if (fs::exists(path)) return path;
    }
  }
  fail("this nxa has no module for MPI; install the package nxa-{0}, or build it with lib{0}-dev",
       kinds[0]);
}

Transport* connect(const fs::path& module) try {
  return SharedLibrary(module).function<Transport*()>("nxa_connect")();
} catch (const Error& error) {
  fail("cannot load MPI, from the package {}: {}",
       module.stem() == "nxa-mpich" ? "libmpich12" : "libopenmpi3", error.message());
}

}  // namespace

std::shared_ptr<Team> join_mpi() {
  setenv("NO_COLOR", "1", /*replace=*/1);  // Open MPI gives a rank a terminal, wherever it leads.
  const fs::path module = module_path();
  std::unique_ptr<Transport> transport(connect(module));
  if (!transport) fail("this MPI cannot be used from a second thread");
  const Launcher* launcher = own_launcher();
  if (launcher != nullptr && number_in(launcher->size) != transport->size()) {
    fail(
        "the launcher has started {} ranks ({}), but the MPI of {} finds {}; use that MPI's own "
        "mpirun, or srun --mpi=pmix",
        number_in(launcher->size), launcher->size, module.filename().string(), transport->size());
  }
  return std::make_shared<Team>(std::move(transport));
}

int launched_rank() {
  const Launcher* launcher = own_launcher();
  return launcher != nullptr ? number_in(launcher->rank) : 0;
}

}  // namespace nxa::app
