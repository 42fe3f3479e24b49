#include "app/cli/command.hpp"
#include "app/cli/job.hpp"
#include "app/report/print_value.hpp"

namespace nxa::app {
namespace {

int show(const Arguments& arguments, const Options& options) {
  const std::string pipeline = arguments.text(flags::pipeline).value_or("x");
  const Job job = make_job(pipeline, arguments.operands, arguments, options);
  print_value(job.trace.last.settled(), arguments.has(flags::full), options);
  return exit_success;
}

}  // namespace

const Command show_command{
    .name = "show",
    .usage = "[INPUT...]",
    .most_operands = Command::any_number,
    .summary = "Print an array's values.",
    .detail =
        "Of an array with over 1,000 elements, only the edges are read and printed. A float is "
        "the shortest decimal that reads back to the same float64, or float32 for the narrower "
        "ones. Without INPUT, the array is standard input.",
    .flags = with_input_flags({&flags::pipeline, &flags::full, &flags::with, &flags::stack,
                               &flags::cat, &flags::merge, &flags::axis}),
    .examples = {"nxa show a.npy", "nxa show run.h5:/grid/temp -e 'x[0]' --full"},
    .run = show,
};

}  // namespace nxa::app
