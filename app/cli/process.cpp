#include "app/cli/process.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <new>
#include <string_view>
#include <system_error>
#include <tuple>

#include "app/cli/command.hpp"
#include "base/fail.hpp"
#include "nxa/ending.hpp"

namespace nxa::app {
namespace {

std::atomic<bool> breakdown_is_damage = false;

void end_by_signal(int signal) {
  if (!may_end_on(signal)) return;
  undo_outputs();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void end_by_breakdown(std::string_view place, std::string_view event, bool in_library) {
  // With a broken heap, several threads may crash.
  static std::atomic_flag is_ending;
  while (is_ending.test_and_set()) pause();
  undo_outputs();

  const bool found = in_library && breakdown_is_damage;
  const auto part = [](std::string_view text) {
    return iovec{const_cast<char*>(text.data()), text.size()};
  };
  const std::array line{part(found ? "" : "nxa: error: "), part(place), part(": "), part(event),
                        part("\n")};
  std::ignore = writev(found ? STDOUT_FILENO : STDERR_FILENO, line.data(), line.size());
  _exit(found ? exit_found : exit_error);
}

[[noreturn]] void fail_to_fork() {
  fail("cannot run a process: {}", std::generic_category().message(errno));
}

/// The exit status of `child`. The signal that ends it ends this process too.
int status_of_child(pid_t child) {
  int result = 0;
  if (waitpid(child, &result, 0) < 0) fail_to_fork();
  if (WIFEXITED(result)) return WEXITSTATUS(result);
  std::signal(WTERMSIG(result), SIG_DFL);
  std::raise(WTERMSIG(result));
  return exit_error;
}

}  // namespace

void prepare_process() {
  // Batch schedulers warn of the end with SIGUSR1, SIGUSR2 or SIGXCPU.
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU}) {
    // One that the parent ignores, as under nohup, stays ignored.
    if (std::signal(signal, end_by_signal) == SIG_IGN) std::signal(signal, SIG_IGN);
  }

  // Whatever the parent chose, a closed pipe ends the run silently, and a limit on file size is an
  // error like a full disk.
  std::signal(SIGPIPE, end_by_signal);
  std::signal(SIGXFSZ, SIG_IGN);
  on_breakdown(end_by_breakdown);

  // A file must not take the number of a closed standard stream, or messages would land in it.
  // Opened the wrong way round, the stream still fails when it is used.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0)
      ::open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

void report_breakdown_as_damage() { breakdown_is_damage = true; }

int run_for_each(std::size_t count, const std::function<int(std::size_t)>& step) {
  if (count == 1) return step(0);

  // A child takes the steps, and if it ends early, the next goes on from there.
  struct Tally {
    std::size_t begun = 0;
    int status = exit_success;
  };
  void* shared =
      mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) throw std::bad_alloc();
  Tally& tally = *new (shared) Tally;
  std::signal(SIGCHLD, SIG_DFL);
  while (tally.begun < count) {
    const pid_t child = fork();
    if (child < 0) fail_to_fork();
    if (child == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      while (tally.begun < count) tally.status = std::max(step(tally.begun++), tally.status);
      std::exit(exit_success);
    }
    const int status = status_of_child(child);
    tally.status = std::max(tally.status, status);
  }
  return tally.status;
}

}  // namespace nxa::app
