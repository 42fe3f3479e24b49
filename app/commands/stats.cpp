#include <tuple>

#include "app/cli/command.hpp"
#include "app/cli/inputs.hpp"
#include "app/cli/job.hpp"
#include "app/cli/stretches.hpp"
#include "app/report/summaries.hpp"
#include "base/fail.hpp"
#include "group/each.hpp"
#include "ops/text.hpp"

namespace nxa::app {
namespace {

/// What the flags select, which must be something, and all readable.
Group summarized_part(const Group& all, const Arguments& arguments) {
  Group group = subset(all, selection_of(arguments));
  require_readable(group);
  const bool had_text =
      std::erase_if(group.variables, [](const auto& each) { return is_text(each.second); }) > 0;
  if (group.variables.empty()) {
    const auto& others = group.carried;
    fail("{}: there is no numeric array to summarise{}", group.label(),
         had_text             ? ", only text"
         : others.size() == 1 ? compose(", only {}", others.begin()->second.reason)
                              : "");
  }
  check_dtype_applied(group, arguments);
  return group;
}

int stats(const Arguments& arguments, const Options& options) {
  const std::string input = arguments.operand(0).value_or("-");
  std::ignore = all_inputs({&input, 1}, arguments);
  const std::optional<BoundPipeline> pipeline = BoundPipeline::of_flag(arguments, options);
  const Selection selection = selection_of(arguments);

  Summaries summaries;
  std::set<std::string> coordinates;
  Stretches stretches(options, 0);
  const auto check = [&](const Group& all) {
    const Group part = summarized_part(all, arguments);
    stretches = Stretches(options, bytes_of(part));
    if (part.variables.size() > 1) coordinates = part.coordinate_names();
  };
  const auto add = [&](const Group& group, const std::string& name, const Variable& array) {
    if (!selection.takes(group, name) || is_text(array)) return;
    const bool is_data = pipeline && !coordinates.contains(name);
    const Expr values = is_data ? pipeline->result_for(array, group, name) : array.values();
    ops::refuse_text(values);
    summaries[group.full_name(name)] = {values.dtype(),
                                        summarize(values, stretches.next(bytes_of(array)))};
  };
  for_each_variable(input, check, add, operand_options(input, arguments, pipeline), options);
  arguments.has(flags::json) ? print_summaries_as_json(summaries) : print_summaries(summaries);
  return exit_success;
}

}  // namespace

const Command stats_command{
    .name = "stats",
    .usage = "[INPUT]",
    .most_operands = 1,
    .summary = "Summarise each array of a file, in one pass.",
    .detail =
        "min, max, mean and std are of the finite values, and of magnitudes for complex ones. "
        "The histogram runs from min to max; of over 65,536 elements it shows a sample, while "
        "all the numbers count every element. Without INPUT, the file is standard input.",
    .flags = with_input_flags({&flags::json, &flags::pipeline, &flags::with, &flags::include,
                               &flags::exclude, &flags::mpi}),
    .examples = {"nxa stats run.h5", "nxa stats a.npy -e 'x - y' -w y=b.npy --json"},
    .run = stats,
};

}  // namespace nxa::app
