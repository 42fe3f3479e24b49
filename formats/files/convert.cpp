#include "formats/files/convert.hpp"

#include <filesystem>
#include <set>

#include "attributes/shelf.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/files/conversion.hpp"

namespace nxa {
namespace {

void write_groups(Conversion& conversion, Writer& writer, const Output& output) {
  const bool has_names = output.format->has_names;
  const Contents& contents = conversion.contents();
  std::set<std::string> filled{conversion.input().name.value_or("")};
  for (const GroupInfo& group : contents.groups) filled.insert(parent_name(group.name));
  for (const Unsupported& object : contents.unsupported) filled.insert(parent_name(object.name));
  for (const Transfer& array : conversion.transfers()) filled.insert(parent_name(array.from.name));

  for (const GroupInfo& group : contents.groups) {
    const std::string name = conversion.output_name(group.name);
    if (has_names && !name.empty()) check_name(output, name);
    if (has_names && writer.add_group({name, unshelved(group.attributes)})) continue;
    if (!filled.contains(group.name)) {
      conversion.leave_out({group.name, "an empty group"});
    } else if (!group.attributes.empty()) {
      conversion.leave_out(group.name.empty() ? "the file's attributes" : "the attributes",
                           group.name);
    }
  }
}

/// Carries out the conversion with what all formats share.
void write_contents(Conversion& conversion, Writer& writer, const Output& output) {
  const Input& input = conversion.input();
  for (const Unsupported& object : conversion.contents().unsupported) {
    if (object.name == input.name) {
      fail("{}: cannot read {}", input.label(object.name), object.reason);
    }
    conversion.leave_out(object);
  }
  for (const Unsupported& attribute : conversion.contents().unread_attributes) {
    conversion.leave_out(fmt::format("the attribute {}", attribute.reason), attribute.name);
  }

  std::vector<ArraySpec> specs;
  specs.reserve(conversion.transfers().size());
  for (const Transfer& transfer : conversion.transfers()) specs.push_back(transfer.to);
  writer.announce(specs);
  write_groups(conversion, writer, output);
  conversion.report();
  for (const Transfer& transfer : conversion.transfers()) {
    ArraySpec spec = transfer.to;
    spec.attributes = unshelved(std::move(spec.attributes));
    writer.add_array(spec, [&](Sink& sink) { conversion.fill(transfer, sink); });
  }
}

}  // namespace

void convert(const Input& input, const Output& output, const ConvertOptions& request,
             const Options& options) {
  std::error_code ignored;
  if (output.in_place && std::filesystem::equivalent(input.path, output.path, ignored)) {
    fail("{}: it cannot change while it is being converted; leave {} out", output.path,
         Setting::in_place);
  }
  Conversion conversion(input, output, request, options);
  const std::unique_ptr<Writer> writer = open_writer(output, request.overwrite, warn_of(options));
  if (writer->transcribe(conversion)) {
    conversion.report();
  } else {
    write_contents(conversion, *writer, output);
  }
  input.finish();
  writer->commit();
}

}  // namespace nxa
