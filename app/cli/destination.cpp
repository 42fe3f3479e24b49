#include "app/cli/destination.hpp"

#include <utility>

#include "attributes/attributes.hpp"
#include "base/fail.hpp"

namespace nxa::app {
namespace {

/// A flag's "64,64,-1", or else its "time=-1,lat=10".
struct Extents {
  std::optional<Dims> by_place;
  std::map<std::string, std::int64_t> by_name;
};

Extents extents_of(const Flag& flag, const Arguments& arguments) {
  const bool has_names = arguments.text(flag).value_or("").find('=') != std::string::npos;
  if (has_names) return {.by_name = arguments.named_integers(flag)};
  return {.by_place = arguments.dims(flag)};
}

}  // namespace

Variable Destination::prepared(Variable variable, const Options& options) const {
  for (const auto& [name, value] : attributes) variable.set_attribute(name, value);
  const bool is_float = kind_of(variable.values().dtype()) == Kind::floating;
  return pack && is_float ? packed(variable, *pack, options) : variable;
}

std::optional<Destination> destination_of(const Arguments& arguments) {
  const auto path = arguments.text(flags::output);
  if (!path && !arguments.has(flags::to) && !arguments.has(flags::table)) {
    arguments.refuse({&flags::overwrite, &flags::in_place, &flags::chunks, &flags::shards,
                      &flags::zarr_format, &flags::compress, &flags::keep_layout, &flags::attr,
                      &flags::pack, &flags::allow_loss, &flags::shard_size, &flags::rename},
                     "without an output; give one with -o");
    return std::nullopt;
  }
  return destination_of(path.value_or("-"), arguments);
}

Destination destination_of(const std::string& text, const Arguments& arguments) {
  const Extents chunks = extents_of(flags::chunks, arguments);
  const Extents shards = extents_of(flags::shards, arguments);
  Destination destination{
      Output(text, {.format = arguments.text(flags::to).value_or(""),
                    .overwrite = arguments.has(flags::overwrite),
                    .compression = arguments.text(flags::compress).value_or(""),
                    .chunks = chunks.by_place,
                    .keep_layout = arguments.has(flags::keep_layout),
                    .in_place = arguments.has(flags::in_place),
                    .shard_size = arguments.bytes(flags::shard_size).value_or(0),
                    .allow_loss = arguments.has(flags::allow_loss),
                    .axis_chunks = chunks.by_name,
                    .table = arguments.has(flags::table),
                    .shards = shards.by_place,
                    .axis_shards = shards.by_name,
                    .zarr_format = arguments.integer(flags::zarr_format)})};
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
