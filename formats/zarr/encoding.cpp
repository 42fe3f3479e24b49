#include "formats/zarr/encoding.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "attributes/json_text.hpp"
#include "attributes/numbers.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "formats/codecs/codecs.hpp"
#include "formats/codecs/compression.hpp"
#include "formats/elements/chunked_sink.hpp"
#include "formats/zarr/metadata.hpp"
#include "formats/zarr/zarr.hpp"

namespace nxa::zarr {
namespace {

using Codec = Compression::Codec;

Dims chunks_for(const ArraySpec& spec) {
  return spec.chunks ? *spec.chunks
                     : automatic_chunks(spec.shape, width_of(spec.dtype), spec.input_chunks);
}

Codec codec_for(const ArraySpec& spec) {
  return spec.compression ? spec.compression->codec : Codec::zstd;
}

int level_for(const ArraySpec& spec) {
  return level_of(spec.compression.value_or(Compression{Codec::zstd}));
}

std::string codecs_text(const ArraySpec& spec) {
  std::string text = R"({"name": "bytes", "configuration": {"endian": "little"}})";
  if (codec_for(spec) == Codec::none) return text;
  const bool zstd = codec_for(spec) == Codec::zstd;
  return fmt::format(R"({}, {{"name": "{}", "configuration": {{"level": {}{}}}}})", text,
                     zstd ? "zstd" : "gzip", level_for(spec), zstd ? R"(, "checksum": true)" : "");
}

std::string_view zero_text(Dtype dtype) {
  switch (kind_of(dtype)) {
    case Kind::boolean: return "false";
    case Kind::integer: return "0";
    case Kind::floating: return "0.0";
    case Kind::complex: break;
  }
  return "[0.0, 0.0]";
}

bool has_axis_names(const ArraySpec& spec) {
  return std::ranges::any_of(spec.axis_names,
                             [](const std::string& name) { return !name.empty(); });
}

std::string axis_names_text(const ArraySpec& spec) {
  if (!has_axis_names(spec)) return "";
  std::vector<std::string> names;
  names.reserve(spec.axis_names.size());
  for (const std::string& name : spec.axis_names) {
    names.push_back(name.empty() ? "null" : json_string(name));
  }
  return fmt::format(",\n  \"dimension_names\": {}", json_list(names));
}

/// Readers take a JSON number for a float64, and float32's 0.01 is not float64's.
Attributes with_wide_floats(Attributes attributes) {
  for (Attribute& attribute : attributes) {
    auto* numbers = std::get_if<Array>(&attribute.value);
    if (numbers == nullptr) continue;
    const Kind kind = kind_of(numbers->dtype());
    if (kind == Kind::floating) *numbers = cast_numbers(*numbers, Dtype::float64);
    if (kind == Kind::complex) *numbers = cast_numbers(*numbers, Dtype::complex128);
  }
  return attributes;
}

Attributes stored_attributes(const ArraySpec& spec) {
  Attributes attributes = with_wide_floats(spec.attributes);
  if (spec.dtype == Dtype::bit) set_attribute(attributes, {std::string(dtype_attribute), "bit"});

  // xarray opens the arrays whose axes have names, and fails on any other spelling.
  const Attribute* fill = find_attribute(attributes, "_FillValue");
  const Array* number = fill != nullptr ? std::get_if<Array>(&fill->value) : nullptr;
  if (number == nullptr || number->size() != 1 || kind_of(number->dtype()) == Kind::complex) {
    return attributes;
  }
  if (kind_of(spec.dtype) == Kind::floating && has_axis_names(spec)) {
    const double value = elements_of<double>(cast_numbers(*number, Dtype::float64))[0];
    set_attribute(attributes, {"_FillValue", encode_fill_attribute(value)});
  } else if (kind_of(spec.dtype) == Kind::integer && number->dtype() == spec.dtype) {
    set_attribute(attributes,
                  {"_FillValue",
                   Array(spec.dtype, Layout({}, {}, number->layout().offset()), number->buffer())});
  }
  return attributes;
}

bool is_all_zeros(std::span<const std::byte> bytes) {
  return bytes[0] == std::byte{} &&
         std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0;
}

class FolderSink final : public ChunkedSink {
 public:
  FolderSink(const OutputFolder& folder, const ArraySpec& spec)
      : ChunkedSink({spec.shape, chunks_for(spec)}, codec_for(spec) != Codec::none),
        folder_(folder),
        name_(spec.name),
        codec_(codec_for(spec)),
        level_(level_for(spec)) {}

 private:
  void encode_chunk(ChunkBytes& chunk) override {
    if (is_all_zeros(chunk.bytes())) {
      chunk.shrink(0);  // The fill value stands for it.
    } else if (codec_ == Codec::zstd) {
      zstd_encode(chunk, level_, /*checksum=*/true);
    } else if (codec_ == Codec::gzip) {
      gzip_encode(chunk, level_);
    }
  }

  [[nodiscard]] bool stores_apart() const override { return true; }

  void store_chunk(const Dims& index, std::span<const std::byte> encoded) override {
    if (!encoded.empty()) folder_.write(ChunkKeys().key(name_, index), encoded);
  }

  const OutputFolder& folder_;
  std::string name_;
  Codec codec_;
  int level_;
};

}  // namespace

std::string array_metadata(const ArraySpec& spec) {
  return fmt::format(R"({{
  "zarr_format": 3,
  "node_type": "array",
  "shape": {},
  "data_type": "{}",
  "chunk_grid": {{"name": "regular", "configuration": {{"chunk_shape": {}}}}},
  "chunk_key_encoding": {{"name": "default", "configuration": {{"separator": "/"}}}},
  "fill_value": {},
  "codecs": [{}],
  "attributes": {}{}
}}
)",
                     spec.shape, spec.dtype == Dtype::bit ? Dtype::boolean : spec.dtype,
                     chunks_for(spec), zero_text(spec.dtype), codecs_text(spec),
                     to_json(stored_attributes(spec)), axis_names_text(spec));
}

std::string group_metadata(const Attributes& attributes) {
  return fmt::format(R"({{
  "zarr_format": 3,
  "node_type": "group",
  "attributes": {}
}}
)",
                     to_json(with_wide_floats(attributes)));
}

std::unique_ptr<Sink> chunk_sink(const OutputFolder& folder, const ArraySpec& spec) {
  if (product(chunks_for(spec)) * width_of(spec.dtype) > max_chunk_bytes) {
    fail("{}: chunks of {} are past the limit of {}; give smaller {}",
         label_of(folder.name(), spec.name), chunks_for(spec), size_text(max_chunk_bytes),
         Setting::chunks);
  }
  return std::make_unique<FolderSink>(folder, spec);
}

SinkTraits sink_traits(const ArraySpec& spec) { return {.chunks = chunks_for(spec)}; }

}  // namespace nxa::zarr
