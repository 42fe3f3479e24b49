#include "app/cli/destination.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "base/fail.hpp"
#include "formats/files/formats.hpp"
#include "formats/files/locator.hpp"
#include "formats/files/stored_form.hpp"
#include "formats/safetensors/safetensors.hpp"

namespace nxa::app {
namespace {

/// Null if the suffix decides. A folder of shards needs none.
const Format* format_asked_for(std::string_view output, const Arguments& arguments) {
  if (const auto to = arguments.text(flags::to)) return &format_named(*to);
  const bool is_folder_of_shards =
      arguments.has(flags::shard_size) && format_of_suffix(split_at_colon(output).path) == nullptr;
  return is_folder_of_shards ? &safetensors_format : nullptr;
}

void wait_for_standard_input() {
  if (isatty(STDIN_FILENO) != 0) return;  // Opening it is an error.
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  while (poll(&input, 1, /*timeout=*/-1) < 0 && errno == EINTR) {
  }
}

}  // namespace

ArraySpec Destination::spec_for(const Job& job) const {
  const StoredForm stored = stored_form(job.result(), keeps_layout);
  ArraySpec spec{.dtype = job.result().dtype(),
                 .shape = graph::shape_of(stored.elements),
                 .chunks = chunks,
                 .compression = compression,
                 .axis_names = job.axis_names,
                 .view = stored.view};
  if (job.input) {
    const ArrayInfo& source = job.input->array.info;
    spec.name = source.name;
    if (spec.shape == source.layout.shape()) spec.input_chunks = source.chunks;
    if (job.trace.keeps_attributes) spec.attributes = source.attributes;
    if (!compression && job.input->format != nullptr) {
      spec.compression = inherited_compression(*job.input->format, source, output);
    }
  }
  for (const Attribute& attribute : attributes) set_attribute(spec.attributes, attribute);
  return spec;
}

NodePtr Destination::elements_for(const Job& job) const {
  return stored_form(job.result(), keeps_layout).elements;
}

void Destination::lock_if_read(std::span<const std::string> inputs, const Arguments& arguments) {
  std::vector<std::string> all(inputs.begin(), inputs.end());
  for (const auto& [name, bound] : arguments.pairs(flags::with)) all.push_back(bound);
  const auto is_output = [&](const std::string& input) { return overlaps(output, input); };
  if (std::ranges::none_of(all, is_output)) return;
  // What feeds the pipe may change the output first, and so need the lock.
  const auto is_piped = [](const std::string& input) { return split_at_colon(input).path == "-"; };
  if (std::ranges::any_of(all, is_piped)) wait_for_standard_input();
  lock_output(output);
}

std::optional<Destination> destination_of(const Arguments& arguments) {
  const auto path = arguments.text(flags::output);
  if (!path && !arguments.has(flags::to)) {
    arguments.refuse({&flags::overwrite, &flags::in_place, &flags::chunks, &flags::compress,
                      &flags::keep_layout, &flags::attr},
                     "without an output; give one with -o");
    return std::nullopt;
  }
  return destination_of(path.value_or("-"), arguments);
}

Destination destination_of(std::string_view text, const Arguments& arguments) {
  Destination destination{.output = parse_output(text, format_asked_for(text, arguments)),
                          .chunks = arguments.dims(flags::chunks)};
  destination.output.in_place = arguments.has(flags::in_place);
  if (const Format& format = *destination.output.format; !format.has_layouts) {
    arguments.refuse({&flags::keep_layout}, fmt::format("to {}, only to nxa", format.name));
  }
  destination.keeps_layout = arguments.has(flags::keep_layout);
  destination.output.shard_size = arguments.bytes(flags::shard_size).value_or(0);
  if (const auto codec = arguments.text(flags::compress)) {
    destination.compression = parse_compression(*codec);
  }
  if (const Format& format = *destination.output.format; !format.has_attributes) {
    arguments.refuse({&flags::attr}, fmt::format("to {}, which holds no attributes", format.name));
  }
  for (const auto& [name, value] : arguments.pairs(flags::attr)) {
    destination.attributes.push_back({name, parse_attribute_value(value)});
  }
  return destination;
}

}  // namespace nxa::app
