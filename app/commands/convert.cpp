#include <algorithm>
#include <span>
#include <utility>

#include "app/cli/command.hpp"
#include "app/cli/inputs.hpp"
#include "app/cli/job.hpp"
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
  if (!arguments.has(flags::pipeline) && !arguments.has(flags::attr) &&
      !arguments.has(flags::pack)) {
    arguments.refuse(
        {&flags::where, &flags::except, &flags::kind},
        "without -e, --attr or --pack; --include and --exclude select what is converted");
  }
  Choice choice{{arguments.texts(flags::where), arguments.texts(flags::except)}};
  for (const std::string& kind : arguments.texts(flags::kind))
    choice.kinds.push_back(parse_kind(kind));
  return choice;
}

/// A cast that is meant for a model's weights would round its positions and counts too.
class IntegerWatch {
 public:
  void note(const Job& job) {
    const Kind kind = kind_of(job.input->values().dtype());
    has_floats_ = has_floats_ || kind == Kind::floating;
    if (kind == Kind::integer && job.trace.casts_input_to_float)
      cast_.add(fmt::format("'{}'", job.input->name()));
  }

  void require_spared(const std::string& file) const {
    if (!has_floats_ || cast_.empty()) return;
    fail(
        "{}: the cast would also turn the integers of {} into floats; give --kind float to spare "
        "them, or --where '*' if that is meant",
        file, cast_.text());
  }

 private:
  bool has_floats_ = false;
  BriefList cast_;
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
  IntegerWatch integers;
  bool has_packed = false;
  const auto change = [&](Variable variable) {
    if (pipeline) {
      const Job job = pipeline->apply(variable);
      integers.note(job);
      variable = job.result();
    }
    has_packed = has_packed || kind_of(variable.values().dtype()) == Kind::floating;
    return destination.prepared(variable, options);
  };
  if (pipeline || destination.changes_arrays())
    group = transformed(std::move(group), choice, change);
  if (choice.names.include.empty() && choice.kinds.empty()) integers.require_spared(group.label());
  if (destination.pack && !has_packed)
    fail("{}: --pack is for floats, and none is chosen", group.label());
  destination.output.save(renamed_as_asked(std::move(group), arguments), options);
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
        "INPUT may name a group, and OUTPUT as PATH:NAME adds to a file under that name. An array "
        "that the output cannot hold is an error, unless it is excluded or --allow-loss is given.\n"
        "-e, --attr and --pack apply to the arrays that --where, --except and --kind choose, by "
        "default all but the coordinates, which follow their arrays. The others are copied as they "
        "are. --chunks applies to the arrays of its rank.",
    .flags = with_input_flags({&flags::pipeline, &flags::with, &flags::attr, &flags::pack,
                               &flags::where, &flags::except, &flags::kind, &flags::include,
                               &flags::exclude, &flags::overwrite, &flags::in_place, &flags::to,
                               &flags::chunks, &flags::compress, &flags::keep_layout,
                               &flags::shard_size, &flags::rename, &flags::allow_loss}),
    .examples = {"nxa convert run.h5 small.h5 --compress zstd --exclude 'raw/*'",
                 "nxa convert era5.nc era5.zarr --chunks -1,32,32 --memory 256M",
                 "nxa convert model/ half.safetensors -e 'cast(bf16)' --kind float"},
    .run = convert_file,
};

}  // namespace nxa::app
