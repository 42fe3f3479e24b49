#include <exception>
#include <new>

#include "app/cli/command_line.hpp"
#include "app/cli/process.hpp"
#include "app/cli/spelling.hpp"
#include "app/report/terminal.hpp"
#include "nxa/error.hpp"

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
  } catch (const nxa::Error& error) {
    print_error(spelled(error.message()));
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return exit_error;
}
