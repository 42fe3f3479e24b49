#include <algorithm>

#include "app/cli/command.hpp"
#include "app/cli/inputs.hpp"
#include "app/cli/process.hpp"
#include "app/cli/spelling.hpp"
#include "app/report/listing.hpp"
#include "app/report/terminal.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "team/team.hpp"

namespace nxa::app {
namespace {

/// Prints what it finds, and returns the exit status.
int verify_input(const std::string& input, const Arguments& arguments, const Options& options) {
  int status = exit_success;
  const auto report = [&](const Error& error) {
    const bool is_damage = dynamic_cast<const Damage*>(&error) != nullptr;
    if (is_damage) print_line(printable(spelled(error.message())));
    flush_output();  // The rest of the file may yet crash the HDF5 library.
    if (!is_damage && leads(options)) print_error(spelled(error.message()));
    status = std::max(status, is_damage ? exit_found : exit_error);
  };
  try {
    const Group group = nxa::verify(input, selection_of(arguments), report,
                                    operand_options(input, arguments), options);
    check_dtype_applied(group, arguments);
    if (status != exit_success) return status;

    Totals totals;
    for (const auto& [name, array] : group.variables) totals.add(array);
    print_line(
        fmt::format("{}: {}, {}, {}", printable(input), styled("ok", Style::green),
                    counted(totals.arrays, "array"),
                    size_text(totals.stored_bytes < 0 ? totals.bytes : totals.stored_bytes)));
  } catch (const Error& error) {
    report(error);
  }
  return status;
}

int verify(const Arguments& arguments, const Options& options) {
  report_breakdown_as_damage();
  const auto step = [&](std::size_t number) {
    const int status = verify_input(arguments.operands[number], arguments, options);
    flush_output();
    return status;
  };
  if (!options.team) return run_for_each(arguments.operands.size(), step);
  int status = exit_success;  // A rank cannot fork.
  for (std::size_t i = 0; i < arguments.operands.size(); ++i) status = std::max(status, step(i));
  return status;
}

}  // namespace

const Command verify_command{
    .name = "verify",
    .usage = "INPUT...",
    .least_operands = 1,
    .most_operands = Command::any_number,
    .summary = "Read everything, and check every checksum.",
    .detail =
        "Prints a line for each damaged chunk, and exits with 1 if there is any damage. An nxa "
        "file has a checksum over every byte. In a format without checksums, only damage that "
        "keeps an array from being read can show.",
    .flags = {&flags::include, &flags::exclude, &flags::name, &flags::from, &flags::dtype,
              &flags::allow_external, &flags::mpi},
    .examples = {"nxa verify *.nxa", "nxa verify run.h5:/grid"},
    .run = verify,
};

}  // namespace nxa::app
