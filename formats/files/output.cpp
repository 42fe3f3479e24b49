#include "formats/files/output.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <system_error>
#include <utility>

#include "attributes/conventions.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "formats/files/formats.hpp"
#include "formats/files/locator.hpp"
#include "formats/files/read_back.hpp"
#include "formats/format/name_list.hpp"
#include "formats/native/native.hpp"
#include "formats/storage/temporary_name.hpp"

namespace nxa {
namespace {

std::string file_label(const Output& output) {
  return output.path == "-" ? "standard output" : output.path;
}

[[noreturn]] void fail_without_format(const Output& output) {
  std::vector<std::string_view> suffixes;
  for (const Format* format : all_formats()) {
    suffixes.insert(suffixes.end(), format->suffixes.begin(), format->suffixes.end());
  }
  fail("{}: its suffix names no format; use one of {}, or give {}", output.path,
       fmt::join(suffixes, " "), Setting::output_format);
}

Dims fit_chunks(const Output& output, Dims chunks, const Dims& shape) {
  if (!output.format->has_chunks) {
    fail("{}: {} has no chunks; leave {} out", file_label(output), output.format->name,
         Setting::chunks);
  }
  if (chunks.size() != shape.size()) {
    fail("{}: the chunks {} do not fit shape {}; give one extent for each of its {} axes",
         file_label(output), chunks, shape, shape.size());
  }
  for (int axis = 0; axis < chunks.size(); ++axis) {
    if (chunks[axis] < 1 && chunks[axis] != -1) {
      fail("{}: a chunk's extent along axis {} is {}; give at least 1, or -1 for the whole axis",
           file_label(output), axis, chunks[axis]);
    }
    const std::int64_t whole = std::max<std::int64_t>(shape[axis], 1);
    chunks[axis] = chunks[axis] == -1 ? whole : std::min(chunks[axis], whole);
  }
  return chunks;
}

void check_codec(const Output& output, Compression::Codec codec) {
  const std::vector<Compression::Codec>& codecs = output.format->codecs;
  if (codec == Compression::Codec::none || std::ranges::count(codecs, codec) > 0) return;
  std::vector<std::string_view> names{name_of(Compression::Codec::none)};
  for (const Compression::Codec known : codecs) names.push_back(name_of(known));
  fail("{}: nxa does not write {} with {}; {} takes {} here", file_label(output),
       output.format->name, name_of(codec), Setting::compression, fmt::join(names, ", "));
}

}  // namespace

Output parse_output(std::string_view text, const Format* to) {
  Locator locator = split_at_colon(text);
  Output output{std::move(locator.path), std::move(locator.name), to};
  if (output.format == nullptr && output.path == "-") output.format = &native_format;
  if (output.format == nullptr) output.format = format_of_suffix(output.path);
  if (output.format == nullptr) fail_without_format(output);
  if (output.format->create == nullptr) {
    fail("{}: nxa reads {}, but does not write it", file_label(output), output.format->name);
  }
  if (output.name && !output.format->has_names) {
    fail("{}: {} holds one array, without a name; leave ':{}' out", file_label(output),
         output.format->name, *output.name);
  }
  if (output.name) check_name(output, *output.name);
  return output;
}

bool overlaps(const Output& output, std::string_view text) {
  namespace fs = std::filesystem;
  const std::string input = split_at_colon(text).path;
  if (input == "-" || output.path == "-") return false;
  std::error_code ignored;
  const fs::path written = fs::canonical(output.path, ignored);
  if (!fs::is_regular_file(written, ignored) && !fs::is_directory(written, ignored)) return false;
  // Its end need not exist, as in "run.h5/grid/temp".
  const fs::path read = fs::weakly_canonical(input, ignored);
  if (read.empty()) return false;
  const auto [in_read, in_written] = std::ranges::mismatch(read, written);
  return in_read == read.end() || in_written == written.end();
}

void lock_output(Output& output) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(output.path, error);
  if (!error) output.lock = std::make_shared<FileLock>(real, output.path);
}

void check_name(const Output& output, const std::string& name) {
  if (name.empty()) fail("{}: '/' is the root group; name an array in it", file_label(output));
  check_depth(file_label(output), name);
  for (const std::filesystem::path& part : std::filesystem::path(name)) {
    if (part == "." || part == "..") {
      fail("{}: an array cannot be named '{}', as '{}' is no name; choose another after a colon",
           file_label(output), name, part.string());
    }
  }
}

std::optional<Compression> inherited_compression(const Format& format, const ArrayInfo& source,
                                                 const Output& output) {
  if (output.format != &format || format.name != "hdf5" || source.compression.empty()) return {};
  return Compression{source.compression == "zstd" ? Compression::Codec::zstd
                                                  : Compression::Codec::gzip};
}

ArraySpec fit_to_output(const Output& output, ArraySpec spec) {
  if (output.format->has_names) {
    spec.name = output.name.value_or(spec.name.empty() ? "data" : spec.name);
    check_name(output, spec.name);
  } else {
    spec.name.clear();
  }
  if (!output.format->has_attributes) spec.attributes.clear();
  if (spec.chunks) spec.chunks = fit_chunks(output, *spec.chunks, spec.shape);
  if (spec.compression) check_codec(output, spec.compression->codec);
  return spec;
}

void match_attributes(const Output& output, ArraySpec& spec, const Warn& warn) {
  for (const std::string& name : match_dtype(spec.attributes, spec.dtype)) {
    if (!warn) break;
    warn(compose("{}: {} cannot hold the value of the attribute {}; set another with {}",
                 label_of(file_label(output), spec.name), spec.dtype, name, Setting::attributes));
  }
}

std::unique_ptr<Writer> open_writer(const Output& output, bool overwrite, const Warn& warn) {
  const Format& format = *output.format;
  if (output.in_place && !format.adds_in_place) {
    fail("{}: {} does not apply to {}", file_label(output), Setting::in_place, format.name);
  }
  if (output.in_place && (!output.name || output.path == "-")) {
    fail("{}: {} applies only when adding to a file, as PATH:NAME", file_label(output),
         Setting::in_place);
  }
  if (output.shard_size > 0 && !format.has_shards) {
    fail("{}: {} does not apply to {}", file_label(output), Setting::shard_size, format.name);
  }
  return create_checked(format, output.path,
                        {.add = output.name.has_value(),
                         .overwrite = overwrite,
                         .in_place = output.in_place,
                         .shard_size = output.shard_size,
                         .lock = output.lock,
                         .warn = warn});
}

void write_array(const Output& output, ArraySpec spec, bool overwrite, const Warn& warn,
                 const std::function<void(Sink&)>& fill) {
  spec = fit_to_output(output, std::move(spec));
  if (output.format->has_bare_arrays && !output.name) spec.name.clear();
  match_attributes(output, spec, warn);
  const std::unique_ptr<Writer> writer = open_writer(output, overwrite, warn);
  writer->add_array(spec, fill);
  writer->commit();
}

}  // namespace nxa
