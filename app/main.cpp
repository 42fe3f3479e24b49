#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <exception>
#include <new>

#include "app/command_line.hpp"
#include "app/terminal.hpp"
#include "formats/common/temporary_name.hpp"
#include "formats/common/temporary_tail.hpp"

namespace {

void end_by_signal(int signal) {
  nxa::cut_temporary_tail();  // While its lock is still there.
  nxa::remove_temporary_files();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void prepare_process() {
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU}) {
    // One that the parent ignores, as under nohup, stays ignored.
    if (std::signal(signal, end_by_signal) == SIG_IGN) std::signal(signal, SIG_IGN);
  }

  // Whatever the parent chose, a closed pipe ends the run silently, and a limit on file size is an
  // error like a full disk.
  std::signal(SIGPIPE, end_by_signal);
  std::signal(SIGXFSZ, SIG_IGN);

  // A file must not take the number of a closed standard stream, or messages would land in it.
  // Opened the wrong way round, the stream still fails when it is used.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

}  // namespace

int main(int argc, char** argv) {
  using namespace nxa::app;
  prepare_process();
  try {
    const auto [command, arguments] = parse_command_line({argv + (argc > 0 ? 1 : 0), argv + argc});
    const int status = command->run(arguments, options_of(arguments));
    flush_output();
    return status;
  } catch (const std::bad_alloc&) {
    print_error("out of memory; a smaller --memory may help");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return exit_error;
}
