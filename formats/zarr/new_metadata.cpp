#include "formats/zarr/new_metadata.hpp"

#include "attributes/json_text.hpp"
#include "base/fail.hpp"
#include "formats/elements/numpy_type.hpp"
#include "formats/zarr/attributes.hpp"

namespace nxa::zarr {
namespace {

using Codec = Compression::Codec;

/// A member on each line.
std::string metadata_text(const JsonMembers& members) {
  std::string text;
  for (const auto& [key, value] : members) {
    text += fmt::format("{}\n  {}: {}", text.empty() ? '{' : ',', json_string(key), value);
  }
  return text + "\n}\n";
}

std::string extension_text(std::string_view name, const JsonMembers& configuration) {
  return json_object({{"name", json_string(name)}, {"configuration", json_object(configuration)}});
}

std::string fill_value_text(const ArraySpec& spec, const ArrayEncoding& encoding) {
  if (!encoding.fill) return "null";
  return spec.text ? json_string("") : element_text(*encoding.fill, spec.dtype);
}

/// Nothing unless it holds strings of any length.
std::optional<std::string_view> counted_strings_codec(const ArraySpec& spec) {
  if (!spec.text || spec.text->is_fixed_bytes()) return std::nullopt;
  return spec.text->is_bytes ? "vlen-bytes" : "vlen-utf8";
}

/// Unicode takes the type that the specification has, whatever its width.
std::string data_type_text(const ArraySpec& spec) {
  if (!spec.text)
    return json_string(name_of(spec.dtype == Dtype::bit ? Dtype::boolean : spec.dtype));
  if (!spec.text->is_fixed_bytes())
    return json_string(spec.text->is_bytes ? "variable_length_bytes" : "string");
  return extension_text("null_terminated_bytes",
                        {{"length_bytes", std::to_string(spec.text->width)}});
}

std::string codecs_text(const ArraySpec& spec, const ArrayEncoding& encoding) {
  const std::string bytes = extension_text("bytes", {{"endian", json_string("little")}});
  const std::optional<std::string_view> strings = counted_strings_codec(spec);
  std::vector codecs{strings ? extension_text(*strings, {}) : bytes};
  JsonMembers settings{{"level", std::to_string(encoding.level)}};
  if (encoding.codec == Codec::zstd) settings.emplace_back("checksum", "true");
  if (encoding.codec != Codec::none)
    codecs.push_back(extension_text(name_of(encoding.codec), settings));
  if (!encoding.tiling.shard) return json_list(codecs);
  return json_list({extension_text("sharding_indexed",
                                   {{"chunk_shape", to_string(encoding.tiling.chunk)},
                                    {"codecs", json_list(codecs)},
                                    {"index_codecs", json_list({bytes, R"({"name": "crc32c"})"})},
                                    {"index_location", json_string("end")}})});
}

std::string axis_names_text(const ArraySpec& spec) {
  std::vector<std::string> names;
  names.reserve(spec.axis_names.size());
  for (const std::string& name : spec.axis_names) {
    names.push_back(name.empty() ? "null" : json_string(name));
  }
  return json_list(names);
}

JsonMembers v3_members(const ArraySpec& spec, const ArrayEncoding& encoding) {
  const Dims file = encoding.tiling.shard.value_or(encoding.tiling.chunk);
  return {
      {"zarr_format", "3"},
      {"node_type", json_string("array")},
      {"shape", to_string(spec.shape)},
      {"data_type", data_type_text(spec)},
      {"chunk_grid", extension_text("regular", {{"chunk_shape", to_string(file)}})},
      {"chunk_key_encoding", extension_text("default", {{"separator", json_string("/")}})},
      {"fill_value", fill_value_text(spec, encoding)},
      {"codecs", codecs_text(spec, encoding)},
  };
}

/// The types that NumPy lacks go by their names, as in TensorStore.
std::string v2_dtype(const ArraySpec& spec) {
  if (counted_strings_codec(spec)) return "|O";
  if (spec.text) return fmt::format("|S{}", spec.text->width);
  return spec.dtype == Dtype::bfloat16 ? std::string(name_of(spec.dtype)) : descr_of(spec.dtype);
}

JsonMembers v2_members(const ArraySpec& spec, const ArrayEncoding& encoding) {
  // Older numcodecs refuse zstd's setting "checksum", and all check one that they find.
  const std::string compressor = json_object(
      {{"id", json_string(name_of(encoding.codec))}, {"level", std::to_string(encoding.level)}});
  const std::optional<std::string_view> strings = counted_strings_codec(spec);
  return {
      {"zarr_format", "2"},
      {"shape", to_string(spec.shape)},
      {"chunks", to_string(encoding.tiling.chunk)},
      {"dtype", json_string(v2_dtype(spec))},
      {"compressor", encoding.codec == Codec::none ? "null" : compressor},
      {"fill_value", fill_value_text(spec, encoding)},
      {"order", json_string("C")},
      {"filters", strings ? json_list({json_object({{"id", json_string(*strings)}})}) : "null"},
      {"dimension_separator", json_string({&encoding.keys.separator, 1})},
  };
}

}  // namespace

MetadataFiles array_metadata(const ArraySpec& spec, const ArrayEncoding& encoding) {
  const bool is_v2 = encoding.version == Version::v2;
  JsonMembers members = is_v2 ? v2_members(spec, encoding) : v3_members(spec, encoding);
  MetadataFiles files;
  std::string attributes = attributes_text(spec, encoding.version, encoding.fill_marks_missing);
  if (is_v2) {
    files[v2_attributes_key] = std::move(attributes) + '\n';
  } else {
    members.emplace_back("attributes", std::move(attributes));
    if (has_axis_names(spec)) members.emplace_back("dimension_names", axis_names_text(spec));
  }
  if (const std::optional<std::string> notes = notes_text(spec))
    members.emplace_back(notes_key, *notes);
  files[is_v2 ? v2_array_key : v3_key] = metadata_text(members);
  return files;
}

MetadataFiles group_metadata(const Attributes& attributes, Version version) {
  if (version == Version::v2) {
    return {{v2_group_key, metadata_text({{"zarr_format", "2"}})},
            {v2_attributes_key, attributes_text(attributes) + '\n'}};
  }
  return {{v3_key, metadata_text({{"zarr_format", "3"},
                                  {"node_type", json_string("group")},
                                  {"attributes", attributes_text(attributes)}})}};
}

}  // namespace nxa::zarr
