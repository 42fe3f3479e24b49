#include "app/cli/destination.hpp"

#include <utility>

#include "attributes/attributes.hpp"
#include "base/fail.hpp"

namespace nxa::app {

Variable Destination::prepared(Variable variable, const Options& options) const {
  for (const auto& [name, value] : attributes) variable.set_attribute(name, value);
  const bool is_float = kind_of(variable.values().dtype()) == Kind::floating;
  return pack && is_float ? packed(variable, *pack, options) : variable;
}

std::optional<Destination> destination_of(const Arguments& arguments) {
  const auto path = arguments.text(flags::output);
  if (!path && !arguments.has(flags::to) && !arguments.has(flags::table)) {
    arguments.refuse(
        {&flags::overwrite, &flags::in_place, &flags::chunks, &flags::compress, &flags::keep_layout,
         &flags::attr, &flags::pack, &flags::allow_loss, &flags::shard_size, &flags::rename},
        "without an output; give one with -o");
    return std::nullopt;
  }
  return destination_of(path.value_or("-"), arguments);
}

Destination destination_of(const std::string& text, const Arguments& arguments) {
  const bool chunks_by_name = arguments.text(flags::chunks).value_or("").find('=') != text.npos;
  std::map<std::string, std::int64_t> axis_chunks;
  if (chunks_by_name) axis_chunks = arguments.named_integers(flags::chunks);
  Destination destination{
      Output(text, {.format = arguments.text(flags::to).value_or(""),
                    .overwrite = arguments.has(flags::overwrite),
                    .compression = arguments.text(flags::compress).value_or(""),
                    .chunks = chunks_by_name ? std::nullopt : arguments.dims(flags::chunks),
                    .keep_layout = arguments.has(flags::keep_layout),
                    .in_place = arguments.has(flags::in_place),
                    .shard_size = arguments.bytes(flags::shard_size).value_or(0),
                    .allow_loss = arguments.has(flags::allow_loss),
                    .axis_chunks = axis_chunks,
                    .table = arguments.has(flags::table)})};
  if (!destination.output.holds_attributes()) {
    arguments.refuse({&flags::attr, &flags::pack},
                     fmt::format("to {}, which holds no attributes", destination.output.format()));
  }
  for (const auto& [name, value] : arguments.pairs(flags::attr)) {
    destination.attributes.push_back({name, parse_attribute_value(value)});
  }
  if (const auto dtype = arguments.text(flags::pack)) {
    arguments.refuse({&flags::raw}, "with --pack, which stores decoded values");
    destination.pack = parse_dtype(*dtype);
    if (kind_of(*destination.pack) != Kind::integer)
      fail("--pack takes an integer dtype, not {}", *destination.pack);
  }
  return destination;
}

Group renamed_as_asked(Group group, const Arguments& arguments) {
  std::vector<Renaming> rules;
  for (const std::string& text : arguments.texts(flags::rename)) {
    // The last one, as a lookahead has one too.
    const std::size_t equals = text.rfind('=');
    if (equals == 0 || equals == text.npos) {
      fail("--rename takes {}, not '{}'", flags::rename.value, text);
    }
    rules.push_back({text.substr(0, equals), text.substr(equals + 1)});
  }
  return renamed(std::move(group), rules);
}

}  // namespace nxa::app
