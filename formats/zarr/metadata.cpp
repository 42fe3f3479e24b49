#include "formats/zarr/metadata.hpp"

#include <algorithm>
#include <utility>

#include "attributes/numbers.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "formats/zarr/attributes.hpp"

namespace nxa::zarr {
namespace {

using Type = JsonValue::Type;

/// Removes the attribute, and returns its value.
std::optional<Attribute::Value> take_attribute(Attributes& attributes, std::string_view name) {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  if (found == attributes.end()) return std::nullopt;
  Attribute::Value value = std::move(found->value);
  attributes.erase(found);
  return value;
}

void check_version(const JsonValue& json, int version) {
  const std::int64_t stated = json.at("zarr_format").integer();
  if (stated != version) fail("it is of Zarr version {}, but nxa reads 2 and 3", stated);
}

char separator_in(const std::optional<JsonValue>& value, char otherwise) {
  if (!value) return otherwise;
  if (value->string() != "." && value->string() != "/") {
    fail_damaged("its chunk keys' separator is neither '.' nor '/'");
  }
  return value->text()[0];
}

/// An array without elements may state chunks without any.
Dims chunks_of(const JsonValue& extents, const Dims& shape) {
  Dims chunk = product(shape) == 0 ? extents.shape() : chunk_shape(extents);
  if (chunk.size() != shape.size()) fail_damaged("its chunks {} do not fit shape {}", chunk, shape);
  for (std::int64_t& extent : chunk) extent = std::max<std::int64_t>(extent, 1);
  return chunk;
}

/// Gives `info` the type, which one of its attributes may narrow.
void settle_type(ElementType& type, ArrayInfo& info) {
  const auto note = take_attribute(info.attributes, dtype_attribute);
  if (note && type.dtype == Dtype::boolean && to_json(*note) == R"("bit")") type.dtype = Dtype::bit;
  info.dtype = type.dtype;
  info.text = type.text;
}

ArrayNode make_array(const JsonValue& json, ArrayInfo info, Codecs codecs, ChunkKeys keys) {
  const Sharding* sharding = codecs.plain_sharding();
  info.chunks = sharding != nullptr ? sharding->inner().chunk() : codecs.chunk();
  if (sharding != nullptr) info.shards = codecs.chunk();
  info.compression = codecs.compression();
  restore_from_json(info, json.find(notes_key));
  if (std::ssize(info.axis_names) != info.layout.rank()) info.axis_names.clear();
  const std::optional<JsonValue> fill_value = json.find("fill_value");
  Fill fill{info.dtype, std::vector<std::byte>(width_of(info.dtype))};
  if (fill_value)
    fill.values = info.text ? parse_fill_value(*fill_value, *info.text)
                            : parse_fill_value(*fill_value, info.dtype);
  if (!info.text) info.fill_value = array_of(info.dtype, {}, fill.values);
  return {std::move(info), std::move(codecs), keys, std::move(fill)};
}

ArrayNode parse_v2_array(const JsonValue& json, ArrayInfo info, std::optional<Dtype> void_dtype) {
  check_version(json, 2);
  ElementType type = parse_v2_dtype(json, void_dtype);
  settle_type(type, info);
  info.layout = Layout(json.at("shape").shape());
  const Dims chunk = chunks_of(json.at("chunks"), info.layout.shape());

  // xarray names the axes in an attribute, and keeps its _FillValue as the fill value.
  const auto dimensions = take_attribute(info.attributes, dimensions_attribute);
  if (const auto* names =
          dimensions ? std::get_if<std::vector<std::string>>(&*dimensions) : nullptr) {
    info.axis_names = *names;
  }
  ArrayNode array = make_array(json, std::move(info), Codecs::of_v2(json, type, chunk),
                               {false, separator_in(json.find("dimension_separator"), '.')});
  array.masks_fill = dimensions && json.find("fill_value") && !type.text;
  return array;
}

/// A key that a later version or an extension adds may change what a node means, unless it says
/// otherwise. `known` are those of the node's type.
std::optional<std::string> binding_key(const JsonValue& json, std::vector<std::string_view> known) {
  known.insert(known.end(), {"zarr_format", "node_type", "attributes"});
  for (const JsonValue& member : json.members()) {
    if (std::ranges::count(known, member.key()) > 0) continue;
    const std::optional<JsonValue> binding =
        member.type() == Type::object ? member.find("must_understand") : std::nullopt;
    if (!binding || binding->text() != "false") return std::string(member.key());
  }
  return std::nullopt;
}

void refuse_unknown_keys(const JsonValue& json) {
  if (const auto key =
          binding_key(json, {"shape", "data_type", "chunk_grid", "chunk_key_encoding", "fill_value",
                             "codecs", "dimension_names", "storage_transformers"})) {
    throw Unreadable(fmt::format("an array with the unknown key '{}'", *key), true);
  }
  const std::optional<JsonValue> transformers = json.find("storage_transformers");
  if (transformers && !transformers->list().empty()) {
    const std::string name = name_in(transformers->list()[0]);
    throw Unreadable(fmt::format("data behind the storage transformer '{}'", name), true);
  }
}

ChunkKeys parse_chunk_keys(const JsonValue& encoding) {
  const std::string name = name_in(encoding);
  if (name != "default" && name != "v2") {
    throw Unreadable(fmt::format("chunks with the key encoding '{}'", name), true);
  }
  const bool prefixed = name == "default";
  return {prefixed, separator_in(settings_of(encoding).find("separator"), prefixed ? '/' : '.')};
}

ArrayNode parse_v3_array(const JsonValue& json, ArrayInfo info, std::optional<Dtype> void_dtype) {
  ElementType type = parse_v3_dtype(json.at("data_type"), void_dtype);
  refuse_unknown_keys(json);
  info.layout = Layout(json.at("shape").shape());
  const JsonValue grid = json.at("chunk_grid");
  if (name_in(grid) != "regular") {
    throw Unreadable(fmt::format("chunks on the grid '{}'", name_in(grid)), true);
  }
  const Dims chunk = chunks_of(settings_of(grid).at("chunk_shape"), info.layout.shape());
  if (const std::optional<JsonValue> names = json.find("dimension_names")) {
    for (const JsonValue& name : names->list()) {
      info.axis_names.push_back(name.type() == Type::null ? "" : name.string());
    }
  }
  settle_type(type, info);
  Codecs codecs = Codecs::of_v3(json.at("codecs"), type, chunk);
  return make_array(json, std::move(info), std::move(codecs),
                    parse_chunk_keys(json.at("chunk_key_encoding")));
}

Node parse_v3(const JsonValue& json, const std::string& name, std::optional<Dtype> void_dtype) {
  check_version(json, 3);
  const std::optional<JsonValue> stated = json.find("attributes");
  Attributes attributes = stated ? attributes_of(*stated) : Attributes();
  const std::string type = json.at("node_type").string();
  if (type == "group") {
    if (const auto key = binding_key(json, {"consolidated_metadata"})) {
      fail("the group has the unknown key '{}', which a reader must understand", printable(*key));
    }
    return GroupInfo{name, std::move(attributes)};
  }
  if (type != "array") fail_damaged("its node_type is neither 'array' nor 'group'");
  return parse_v3_array(json, {.name = name, .attributes = std::move(attributes)}, void_dtype);
}

}  // namespace

std::string ChunkKeys::key(const std::string& array, const Dims& index) const {
  std::string key = prefixed ? "c" : "";
  for (const std::int64_t number : index) {
    if (!key.empty()) key += separator;
    key += std::to_string(number);
  }
  return join_names(array, key.empty() ? "0" : key);
}

std::optional<Node> read_node(const Store& store, const std::string& name,
                              std::optional<Dtype> void_dtype, InputVersions* versions) {
  const auto read = [&](std::string_view key) {
    return read_json(store, join_names(name, key), versions);
  };
  const std::optional<JsonValue> v3 = read(v3_key);
  const std::optional<JsonValue> v2_array = v3 ? std::nullopt : read(v2_array_key);
  if (!v3 && !v2_array && !read(v2_group_key)) return std::nullopt;
  const std::optional<JsonValue> v2_attributes = v3 ? std::nullopt : read(v2_attributes_key);
  try {
    if (v3) return parse_v3(*v3, name, void_dtype);
    Attributes attributes = v2_attributes ? attributes_of(*v2_attributes) : Attributes();
    if (!v2_array) return GroupInfo{name, std::move(attributes)};
    return parse_v2_array(*v2_array, {.name = name, .attributes = std::move(attributes)},
                          void_dtype);
  } catch (const Unreadable& unreadable) {
    return Unsupported{name, unreadable.message(), unreadable.numeric};
  } catch (const Error&) {
    rethrow_in(label_of(store.name(), name) + ": cannot read the metadata");
  }
}

}  // namespace nxa::zarr
