#include <algorithm>
#include <span>
#include <utility>

#include "app/cli/command.hpp"
#include "app/cli/inputs.hpp"
#include "app/cli/job.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"

namespace nxa::app {
namespace {

int convert_file(const Arguments& arguments, const Options& options) {
  const std::string& input = arguments.operands[0];
  if (!arguments.has(flags::pipeline) && !arguments.has(flags::attr) &&
      !arguments.has(flags::pack)) {
    arguments.refuse(
        {&flags::where, &flags::except, &flags::kind},
        "without -e, --attr or --pack; --include and --exclude select what is converted");
  }
  const Choice choice = choice_of(arguments);
  Destination destination = destination_of(arguments.operands[1], arguments);
  destination.output.lock_if_among(all_inputs({&input, 1}, arguments), options);
  const std::optional<BoundPipeline> pipeline = BoundPipeline::of_flag(arguments, options);

  Group group = selected_part(open(input, operand_options(input, arguments, pipeline), options),
                              arguments, options);

  if (pipeline && pipeline->binds_groups()) {
    // The names of one array may each have another counterpart.
    for (auto& [name, variable] : group.variables) variable.set_name(group.full_name(name));
  }

  std::set<std::string> integers_cast;
  bool has_floats = false;
  bool has_packed = false;
  const auto prepared = [&](const Variable& variable) {
    has_packed = has_packed || kind_of(variable.values().dtype()) == Kind::floating;
    return destination.prepared(variable, options);
  };
  const auto change = [&, top = group.name](const Variable& variable) -> Value {
    if (!pipeline) return prepared(variable);
    const std::string& name = variable.name();
    const Job job = pipeline->apply(
        variable, name != top && is_within(name, top) ? name_below(name, top) : last_part(name));
    const Kind kind = kind_of(variable.values().dtype());
    has_floats = has_floats || kind == Kind::floating;
    if (kind == Kind::integer && job.trace.casts_input_to_float) integers_cast.insert(name);
    return job.trace.last.group() != nullptr ? job.to_save(destination, options)
                                             : prepared(job.result());
  };
  if (pipeline || destination.changes_arrays())
    group = transformed(std::move(group), choice, change);
  if (has_floats) pipeline::refuse_cast_of_integers(integers_cast, choice);
  if (destination.pack && !has_packed && !has_floats)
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
    .flags = with_input_flags({&flags::pipeline,  &flags::with,        &flags::attr,
                               &flags::pack,      &flags::where,       &flags::except,
                               &flags::kind,      &flags::include,     &flags::exclude,
                               &flags::overwrite, &flags::in_place,    &flags::to,
                               &flags::chunks,    &flags::shards,      &flags::zarr_format,
                               &flags::compress,  &flags::keep_layout, &flags::shard_size,
                               &flags::rename,    &flags::allow_loss,  &flags::mpi}),
    .examples = {"nxa convert run.h5 small.h5 --compress zstd --exclude 'raw/*'",
                 "nxa convert era5.nc era5.zarr --chunks -1,32,32 --memory 256M",
                 "nxa convert model/ half.safetensors -e 'cast(bf16)' --kind float"},
    .run = convert_file,
};

}  // namespace nxa::app
