#include "formats/zarr/encoding.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <utility>

#include "attributes/json_text.hpp"
#include "attributes/numbers.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "formats/codecs/codecs.hpp"
#include "formats/codecs/compression.hpp"
#include "formats/elements/chunked_sink.hpp"
#include "formats/elements/chunked_source.hpp"
#include "formats/elements/strings.hpp"
#include "formats/zarr/attributes.hpp"
#include "formats/zarr/metadata.hpp"
#include "formats/zarr/zarr.hpp"
#include "kernels/unaligned.hpp"

namespace nxa::zarr {
namespace {

/// Dask's chunks are up to about this size. A larger one must be held whole to be written.
constexpr std::int64_t most_kept_bytes = 256 << 20;

using Codec = Compression::Codec;

/// A copy keeps its chunks, even those that reach past its edge to leave room for more.
Dims chunks_for(const ArraySpec& spec) {
  if (spec.chunks) return *spec.chunks;
  const int width = width_of(spec.dtype);
  if (spec.has_input_form && spec.input_chunks) {
    // A small array must not cost the memory of a vast chunk.
    Dims useful = ChunkGrid(spec.shape, *spec.input_chunks).useful_chunk();
    if (product(*spec.input_chunks) <= large_chunk_bytes / width) return *spec.input_chunks;
    if (product(useful) <= most_kept_bytes / width) return useful;
  }
  return automatic_chunks(spec.shape, width, spec.input_chunks);
}

Codec codec_for(const ArraySpec& spec) {
  return spec.compression ? spec.compression->codec : Codec::zstd;
}

int level_for(const ArraySpec& spec) {
  return level_of(spec.compression.value_or(Compression{Codec::zstd}));
}

/// Unicode takes the type that the specification has, whatever its width.
std::string data_type_text(const ArraySpec& spec) {
  if (!spec.text)
    return json_string(name_of(spec.dtype == Dtype::bit ? Dtype::boolean : spec.dtype));
  if (!spec.text->is_fixed_bytes())
    return json_string(spec.text->is_bytes ? "variable_length_bytes" : "string");
  return fmt::format(
      R"({{"name": "null_terminated_bytes", "configuration": {{"length_bytes": {}}}}})",
      spec.text->width);
}

std::string codecs_text(const ArraySpec& spec) {
  std::string text = R"({"name": "bytes", "configuration": {"endian": "little"}})";
  if (spec.text && !spec.text->is_fixed_bytes())
    text = fmt::format(R"({{"name": "vlen-{}", "configuration": {{}}}})",
                       spec.text->is_bytes ? "bytes" : "utf8");
  if (codec_for(spec) == Codec::none) return text;
  const bool zstd = codec_for(spec) == Codec::zstd;
  return fmt::format(R"({}, {{"name": "{}", "configuration": {{"level": {}{}}}}})", text,
                     zstd ? "zstd" : "gzip", level_for(spec), zstd ? R"(, "checksum": true)" : "");
}

/// The input's, else what marks missing values, else 0: the first that the dtype holds.
std::string fill_value_text(const ArraySpec& spec) {
  if (spec.text) return json_string("");
  std::optional<Array> value;
  if (spec.input_fill_value) value = cast_exactly(*spec.input_fill_value, spec.dtype);
  const Attribute* mark = find_attribute(spec.attributes, "_FillValue");
  const Array* number = mark != nullptr ? std::get_if<Array>(&mark->value) : nullptr;
  if (!value && number != nullptr && number->size() == 1) value = cast_exactly(*number, spec.dtype);
  return element_text(value.value_or(array_of(Dtype::int8, {}, std::vector<std::int8_t>{0})),
                      spec.dtype);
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

bool holds_only(std::span<const std::byte> bytes, std::span<const std::byte> element) {
  return std::ranges::equal(bytes.first(element.size()), element) &&
         std::memcmp(bytes.data(), bytes.data() + element.size(), bytes.size() - element.size()) ==
             0;
}

class FolderSink final : public ChunkedSink {
 public:
  FolderSink(const OutputFolder& folder, const ArraySpec& spec, Recoder& recoder)
      : ChunkedSink({spec.shape, chunks_for(spec)}, codec_for(spec) != Codec::none),
        folder_(folder),
        name_(spec.name),
        codec_(codec_for(spec)),
        level_(level_for(spec)),
        fill_(parse_fill_value(parse_json(spec.text ? "0" : fill_value_text(spec)), spec.dtype)),
        text_(spec.text),
        recoder_(recoder) {}

 private:
  /// It shows if another program makes the array larger.
  void pad(std::span<std::byte> chunk) const override {
    std::ranges::copy(fill_, chunk.begin());
    for (std::size_t done = fill_.size(); done < chunk.size(); done *= 2) {
      std::memcpy(&chunk[done], chunk.data(), std::min(done, chunk.size() - done));
    }
  }

  void encode_chunk(ChunkBytes& chunk) override {
    if (holds_only(chunk.bytes(), fill_)) {
      return chunk.shrink(0);  // The fill value stands for it.
    }
    if (text_) spell_out(chunk);
    if (codec_ == Codec::zstd) {
      zstd_encode(chunk, level_, /*checksum=*/true);
    } else if (codec_ == Codec::gzip) {
      gzip_encode(chunk, level_);
    }
  }

  void spell_out(ChunkBytes& chunk) {
    const std::int64_t count = product(grid().chunk());
    std::string bytes;
    if (!text_->is_fixed_bytes()) append_count(bytes, count);
    for (std::int64_t i = 0; i < count; ++i) {
      std::string string(text_->lexicon->at(load_unaligned<std::int64_t>(chunk.bytes().data(), i)));
      if (!text_->is_bytes && !is_utf8(string)) {
        const std::scoped_lock lock(recoding_);
        recoder_.recode(string, label_of(folder_.name(), name_));
      }
      if (text_->is_fixed_bytes()) {
        append_padded(bytes, string, *text_);
      } else {
        append_count(bytes, string.size());
        bytes += string;
      }
      if (std::ssize(bytes) > max_counted_bytes) {
        fail("{}: a chunk's strings are past the limit of {}; give smaller {}",
             label_of(folder_.name(), name_), size_text(max_counted_bytes), Setting::chunks);
      }
    }
    std::ranges::copy(std::as_bytes(std::span(bytes)), chunk.next(std::ssize(bytes)).begin());
  }

  [[nodiscard]] bool stores_apart() const override { return true; }

  void store_chunk(const Dims& index, std::span<const std::byte> encoded) override {
    if (!encoded.empty()) folder_.write(ChunkKeys().key(name_, index), encoded);
  }

  const OutputFolder& folder_;
  std::string name_;
  Codec codec_;
  int level_;
  std::vector<std::byte> fill_;  // As a reader will have it.
  std::optional<Text> text_;
  Recoder& recoder_;
  std::mutex recoding_;
};

}  // namespace

std::string array_metadata(const ArraySpec& spec) {
  const std::optional<std::string> notes = notes_text(spec);
  return fmt::format(R"({{
  "zarr_format": 3,
  "node_type": "array",
  "shape": {},
  "data_type": {},
  "chunk_grid": {{"name": "regular", "configuration": {{"chunk_shape": {}}}}},
  "chunk_key_encoding": {{"name": "default", "configuration": {{"separator": "/"}}}},
  "fill_value": {},
  "codecs": [{}],
  "attributes": {}{}{}
}}
)",
                     spec.shape, data_type_text(spec), chunks_for(spec), fill_value_text(spec),
                     codecs_text(spec), attributes_text(spec), axis_names_text(spec),
                     notes ? fmt::format(",\n  {}: {}", json_string(notes_key), *notes) : "");
}

std::string group_metadata(const Attributes& attributes) {
  return fmt::format(R"({{
  "zarr_format": 3,
  "node_type": "group",
  "attributes": {}
}}
)",
                     attributes_text(attributes));
}

std::unique_ptr<Sink> chunk_sink(const OutputFolder& folder, const ArraySpec& spec,
                                 Recoder& recoder) {
  if (product(chunks_for(spec)) * width_of(spec.dtype) > max_chunk_bytes) {
    fail("{}: chunks of {} are past the limit of {}; give smaller {}",
         label_of(folder.name(), spec.name), chunks_for(spec), size_text(max_chunk_bytes),
         Setting::chunks);
  }
  return std::make_unique<FolderSink>(folder, spec, recoder);
}

SinkTraits sink_traits(const ArraySpec& spec) { return {.chunks = chunks_for(spec)}; }

}  // namespace nxa::zarr
