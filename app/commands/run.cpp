#include <span>

#include "app/cli/command.hpp"
#include "app/cli/job.hpp"
#include "app/report/print_value.hpp"
#include "base/fail.hpp"
#include "ops/text.hpp"

namespace nxa::app {
namespace {

int run(const Arguments& arguments, const Options& options) {
  auto destination = destination_of(arguments);
  if (destination) arguments.refuse({&flags::full}, "when the result is written, not printed");
  const Job job = make_job(arguments.operands[0], std::span(arguments.operands).subspan(1),
                           arguments, options, destination ? &*destination : nullptr);
  if (!destination) {
    print_value(job.trace.last.settled(), arguments.has(flags::full), options);
    return exit_success;
  }
  if (destination->pack && job.trace.last.group() == nullptr &&
      kind_of(job.result().dtype()) != Kind::floating) {
    fail("--pack is for floats, and the result is {}", ops::type_name(job.result()));
  }
  Value result = job.to_save(*destination, options);
  if (const auto* array = std::get_if<Variable>(&result);
      array != nullptr && arguments.has(flags::rename)) {
    result = Group{.variables = {{array->name().empty() ? "data" : array->name(), *array}}};
  }
  if (auto* group = std::get_if<Group>(&result))
    *group = renamed_as_asked(std::move(*group), arguments);
  std::visit([&](const auto& value) { destination->output.save(value, options); }, result);
  return exit_success;
}

}  // namespace

const Command run_command{
    .name = "run",
    .usage = "PIPELINE [INPUT...] [-o OUTPUT]",
    .least_operands = 1,
    .most_operands = Command::any_number,
    .summary =
        "Send an array, or a group of them, through a pipeline, and write or print the result.",
    .detail =
        "A pipeline is stages joined by '|'; in each, x is the array that flows in. One that "
        "starts with '-' goes after '--'. Without INPUT, x is standard input. Several inputs need "
        "--stack, --cat or --merge. Where INPUT holds several data arrays, x is their group: "
        "operations apply to each that --where, --except and --kind choose, and .NAME is a "
        "member.\n"
        "Every write is all or nothing, and an existing output is refused without -O. "
        "PATH:NAME adds the array to an existing file and keeps its others. The result keeps the "
        "input's name, its coordinates, and the attributes that are still true.",
    .flags = with_input_flags(
        {&flags::output,      &flags::overwrite, &flags::in_place,    &flags::to,
         &flags::chunks,      &flags::shards,    &flags::zarr_format, &flags::compress,
         &flags::keep_layout, &flags::attr,      &flags::pack,        &flags::allow_loss,
         &flags::shard_size,  &flags::include,   &flags::exclude,     &flags::where,
         &flags::except,      &flags::kind,      &flags::rename,      &flags::table,
         &flags::full,        &flags::with,      &flags::stack,       &flags::cat,
         &flags::merge,       &flags::axis,      &flags::mpi}),
    .examples = {"nxa run 'x[::2, 10:20] | cast(bf16)' run.h5:/grid/temp -o out.npy",
                 "nxa run '(x - mean(x, 0)) / std(x, 0)' big.npy -o run.h5:/grid/z",
                 "nxa run 'abs(x - y) | max' a.npy -w y=b.npy",
                 "nxa run 'sel(lat=35:70) | mean(time)' --cat 2024-*.nc -o mean.nc"},
    .run = run,
};

}  // namespace nxa::app
