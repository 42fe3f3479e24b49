#include <algorithm>
#include <span>
#include <utility>

#include "app/cli/command.hpp"
#include "app/cli/inputs.hpp"
#include "app/cli/job.hpp"
#include "attributes/conventions.hpp"
#include "base/brief_list.hpp"
#include "base/fail.hpp"
#include "group/selection.hpp"

namespace nxa::app {
namespace {

Kind parse_kind(std::string_view text) {
  if (text == "float") return Kind::floating;
  if (text == "int") return Kind::integer;
  if (text == "complex") return Kind::complex;
  if (text == "bool") return Kind::boolean;
  fail("--kind takes float, int, complex or bool, not '{}'", text);
}

Choice choice_of(const Arguments& arguments) {
  if (!arguments.has(flags::pipeline) && !arguments.has(flags::attr)) {
    arguments.refuse({&flags::where, &flags::except, &flags::kind},
                     "without -e or --attr; --include and --exclude select what is converted");
  }
  Choice choice{{arguments.texts(flags::where), arguments.texts(flags::except)}};
  for (const std::string& kind : arguments.texts(flags::kind))
    choice.kinds.push_back(parse_kind(kind));
  return choice;
}

/// The arrays on which a pipeline does what its user may not mean.
class Doubts {
 public:
  void note(const Job& job, const Variable& result, const Attributes& replaced) {
    const Variable& input = *job.input;
    const Attributes& attributes = input.attributes();
    const bool computes = job.trace.computes_on.contains("x");
    const auto is_kept_limit = [&](const Attribute& attribute) {
      return limits_values(attribute) && find_attribute(replaced, attribute.name) == nullptr;
    };
    if (computes ? has_packing(attributes)
                 : loses_unsigned(attributes, input.values().dtype(), job.result().dtype())) {
      packed_.add(input.name());
    } else if (computes && std::ranges::any_of(attributes, is_kept_limit)) {
      limited_.add(input.name());
    }
    const auto is_lost = [&](const std::string& axis) {
      return !axis.empty() && std::ranges::count(result.values().axis_names(), axis) == 0;
    };
    if (std::ranges::any_of(input.values().axis_names(), is_lost)) detached_.add(input.name());
  }

  void report(const std::string& file, const Warn& warn) const {
    const auto tell = [&](const BriefList& names, std::string_view before, std::string_view after) {
      if (!names.empty()) warn(fmt::format("{}: {} {}{}", file, before, names.text(), after));
    };
    tell(packed_, "the pipeline computes on the values of",
         " as stored, without their packing attributes; --unpack applies those");
    tell(limited_, "the pipeline computes on",
         ", whose valid range stays; readers mask values outside it, so set another with --attr");
    tell(detached_, "the pipeline moves axes, which are detached from their coordinates in", "");
  }

 private:
  BriefList packed_;
  BriefList limited_;
  BriefList detached_;
};

Group selected_part(Group group, const Choice& choice, const Arguments& arguments,
                    const Options& options) {
  const Selection selection = selection_of(arguments);
  check_dtype_applied(group, arguments);
  warn_of_idle(group, selection.exclude, Setting::exclude, warn_of(options));
  warn_of_idle(group, choice.names.exclude, Setting::except, warn_of(options));
  const bool had_arrays = !group.variables.empty();
  group = subset(std::move(group), selection);
  if (had_arrays && group.variables.empty() && group.carried.empty()) {
    fail("{}: --exclude leaves nothing to convert", group.label());
  }
  return group;
}

int convert_file(const Arguments& arguments, const Options& options) {
  const std::string& input = arguments.operands[0];
  const Choice choice = choice_of(arguments);
  Destination destination = destination_of(arguments.operands[1], arguments);
  destination.output.lock_if_among(all_inputs({&input, 1}, arguments));
  const std::optional<BoundPipeline> pipeline = BoundPipeline::of_flag(arguments, options);

  Group group = selected_part(open(input, operand_options(input, arguments), options), choice,
                              arguments, options);
  Doubts doubts;
  const auto change = [&](const Variable& variable) {
    if (!pipeline) return destination.with_attributes(variable);
    const Job job = pipeline->apply(variable);
    const Variable result = with_moved_axes_detached(job.result(), variable);
    doubts.note(job, result, destination.attributes);
    return destination.with_attributes(result);
  };
  if (pipeline || !destination.attributes.empty())
    group = transformed(std::move(group), choice, change);
  doubts.report(group.input->label(), warn_of(options));
  destination.output.save(group, options);
  return exit_success;
}

}  // namespace

const Command convert_command{
    .name = "convert",
    .usage = "INPUT OUTPUT",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "Copy every array of a file, with its groups and attributes, into another.",
    .detail =
        "INPUT may name a group, and OUTPUT as PATH:NAME adds to a file under that name. What the "
        "output cannot hold is named in one warning; a numeric array is left out only if it is "
        "excluded.\n"
        "-e and --attr apply to the arrays that --where, --except and --kind choose, by default "
        "all; the others are copied as they are. --chunks applies to the arrays of its rank.",
    .flags = with_input_flags({&flags::pipeline, &flags::with, &flags::attr, &flags::where,
                               &flags::except, &flags::kind, &flags::include, &flags::exclude,
                               &flags::overwrite, &flags::in_place, &flags::to, &flags::chunks,
                               &flags::compress, &flags::keep_layout, &flags::shard_size}),
    .examples = {"nxa convert run.h5 small.h5 --compress zstd --exclude 'raw/*'",
                 "nxa convert era5.nc era5.zarr --chunks -1,32,32 --memory 256M",
                 "nxa convert model/ half.safetensors -e 'cast(bf16)' --kind float"},
    .run = convert_file,
};

}  // namespace nxa::app
