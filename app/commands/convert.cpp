#include "formats/files/convert.hpp"

#include "app/cli/command.hpp"
#include "app/cli/destination.hpp"
#include "app/cli/inputs.hpp"
#include "app/cli/job.hpp"
#include "base/fail.hpp"

namespace nxa::app {
namespace {

Kind parse_kind(std::string_view text) {
  if (text == "float") return Kind::floating;
  if (text == "int") return Kind::integer;
  if (text == "complex") return Kind::complex;
  if (text == "bool") return Kind::boolean;
  fail("--kind takes float, int, complex or bool, not '{}'", text);
}

int convert_file(const Arguments& arguments, const Options& options) {
  const auto pipeline = arguments.text(flags::pipeline);
  if (!pipeline) arguments.refuse({&flags::with}, "without -e");
  if (!pipeline && !arguments.has(flags::attr)) {
    arguments.refuse({&flags::where, &flags::except, &flags::kind},
                     "without -e or --attr; --include and --exclude select what is converted");
  }
  Destination destination = destination_of(arguments.operands[1], arguments);
  ConvertOptions request{.selection = selection_of(arguments),
                         .choice = {arguments.texts(flags::where), arguments.texts(flags::except)},
                         .attributes = destination.attributes,
                         .chunks = destination.chunks,
                         .compression = destination.compression,
                         .keeps_layout = destination.keeps_layout,
                         .overwrite = arguments.has(flags::overwrite)};
  for (const std::string& kind : arguments.texts(flags::kind)) {
    request.kinds.push_back(parse_kind(kind));
  }
  const auto inputs = std::span(arguments.operands).first(1);
  check_standard_input_is_read_once(inputs, arguments);
  destination.lock_if_read(inputs, arguments);
  if (pipeline) {
    request.pipeline = BoundPipeline(*pipeline, arguments, options, Applied::repeatedly);
  }
  const Input input = open_operand(arguments.operands[0], arguments, options);
  if (arguments.has(flags::dtype)) {
    check_dtype_applied(input, list_contents(input).arrays, arguments);
  }
  convert(input, destination.output, request, options);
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
