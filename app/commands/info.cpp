#include <algorithm>
#include <functional>

#include "app/cli/command.hpp"
#include "app/cli/inputs.hpp"
#include "app/cli/process.hpp"
#include "app/cli/spelling.hpp"
#include "app/report/listing.hpp"

namespace nxa::app {
namespace {

/// Hands `use` what `input` names and the flags select, or prints why not. Returns the exit status.
int with_listing(const std::string& input, const Arguments& arguments, const Options& options,
                 const std::function<void(const Group&)>& use) {
  try {
    LoadOptions how = operand_options(input, arguments);
    how.metadata_only = true;
    how.raw = true;
    how.unpack = false;
    const Group group = subset(open(input, how, options), selection_of(arguments));
    check_dtype_applied(group, arguments);
    group.input->finish();
    use(group);
    return exit_success;
  } catch (const Error& error) {
    print_error(spelled(error.message()));
    return exit_error;
  }
}

int info_as_json(const Arguments& arguments, const Options& options) {
  return run_for_each(arguments.operands.size(), [&](std::size_t number) {
    const int status =
        with_listing(arguments.operands[number], arguments, options,
                     [](const Group& group) { print_listing_as_json(group, flag_spelling); });
    flush_output();
    return status;
  });
}

int info(const Arguments& arguments, const Options& options) {
  if (arguments.has(flags::json)) return info_as_json(arguments, options);
  Listing listing(flag_spelling);
  const auto add = [&](const Group& group) { listing.add(group); };
  int status = exit_success;
  for (const std::string& input : arguments.operands) {
    status = std::max(status, with_listing(input, arguments, options, add));
  }
  listing.print();
  return status;
}

}  // namespace

const Command info_command{
    .name = "info",
    .usage = "INPUT...",
    .least_operands = 1,
    .most_operands = Command::any_number,
    .summary = "List what files hold, from their metadata and coordinates.",
    .detail =
        "PATH:NAME lists one array or group. The stored size is shown where it is not the "
        "array's own, and the layout where it is not C order. Long attributes are cut short, "
        "except in JSON. An input that fails does not keep the others from being listed.",
    .flags = with_input_flags({&flags::json, &flags::include, &flags::exclude}),
    .examples = {"nxa info run.h5", "nxa info run.h5 --include 'grid/*'", "nxa info --json *.npy"},
    .run = info,
};

}  // namespace nxa::app
