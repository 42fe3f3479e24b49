#include "formats/files/output.hpp"

#include <fmt/ranges.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "array/axes.hpp"
#include "base/fail.hpp"
#include "formats/csv/csv.hpp"
#include "formats/elements/chunk_grid.hpp"
#include "formats/files/formats.hpp"
#include "formats/files/locator.hpp"
#include "formats/files/read_back.hpp"
#include "formats/format/name_list.hpp"
#include "formats/native/native.hpp"
#include "formats/safetensors/safetensors.hpp"
#include "formats/storage/input_file.hpp"
#include "formats/storage/output_file.hpp"
#include "formats/storage/remote/remote.hpp"
#include "formats/storage/temporary_name.hpp"
#include "formats/zarr/zarr.hpp"
#include "team/team.hpp"

namespace nxa {
namespace {

/// Null if nothing tells it.
const Format* output_format(const std::string& path, const SaveOptions& how) {
  if (!how.format.empty()) return &format_named(how.format);
  if (const Format* format = format_of_suffix(path)) return format;
  if (how.table) return &csv_format;
  return path == "-" && how.shard_size == 0 ? &native_format : nullptr;
}

[[noreturn]] void fail_without_format(const std::string& path) {
  std::vector<std::string_view> suffixes;
  for (const Format* format : all_formats()) {
    if (format->create == nullptr) continue;
    suffixes.insert(suffixes.end(), format->suffixes.begin(), format->suffixes.end());
  }
  fail("{}: its suffix names no format; use one of {}, or give {}", path, fmt::join(suffixes, " "),
       Setting::output_format);
}

void check_options(const Output::State& output) {
  const Format& format = *output.format;
  const SaveOptions& how = output.how;
  if (how.table && &format != &csv_format) {
    fail("{}: a table is written as CSV, not as {}", output.label(), format.name);
  }
  if (how.table && (how.chunks || !how.axis_chunks.empty() || !how.compression.empty())) {
    fail("{}: {} and {} do not apply to a table", output.label(), Setting::chunks,
         Setting::compression);
  }
  if (how.keep_layout && !format.has_layouts) {
    fail("{} does not apply to {}, only to nxa", Setting::keep_layout, format.name);
  }
  if (how.in_place && !format.adds_in_place) {
    fail("{}: {} does not apply to {}", output.label(), Setting::in_place, format.name);
  }
  if (how.in_place && (!output.name || output.path == "-")) {
    fail("{}: {} applies only when adding to a file, as PATH:NAME", output.label(),
         Setting::in_place);
  }
  if (how.shard_size > 0 && !format.has_shards) {
    fail("{}: {} does not apply to {}", output.label(), Setting::shard_size, format.name);
  }
  const bool asks_for_shards = how.shards || !how.axis_shards.empty();
  if ((asks_for_shards || how.zarr_format) && &format != &zarr_format) {
    fail("{}: {} does not apply to {}, only to zarr", output.label(),
         asks_for_shards ? Setting::shards : Setting::zarr_format, format.name);
  }
  if (how.zarr_format && how.zarr_format != 2 && how.zarr_format != 3) {
    fail("{} takes 2 or 3, not {}", Setting::zarr_format, *how.zarr_format);
  }
}

/// Of a "chunk" or a "shard". Those of -1, or past the array's, become the array's.
Dims fit_extents(const std::string& label, std::string_view piece, Dims extents,
                 const Dims& shape) {
  if (extents.size() != shape.size()) {
    fail("{}: the {}s {} do not fit shape {}; give one extent for each of its {} axes", label,
         piece, extents, shape, shape.size());
  }
  for (int axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] < 1 && extents[axis] != -1) {
      fail("{}: a {}'s extent along axis {} is {}; give at least 1, or -1 for the whole axis",
           label, piece, axis, extents[axis]);
    }
    const std::int64_t whole = std::max<std::int64_t>(shape[axis], 1);
    extents[axis] = extents[axis] == -1 ? whole : std::min(extents[axis], whole);
  }
  return extents;
}

/// The same for those that are given by their axes' names, with 0 for the other axes. Nothing if
/// the array has none of those names.
std::optional<Dims> fit_named_extents(const std::string& label, std::string_view piece,
                                      const std::map<std::string, std::int64_t>& named,
                                      const ArraySpec& spec) {
  if (named.empty() || spec.view) return std::nullopt;
  Dims asked = Dims::filled(spec.shape.size(), 1);
  Dims is_named = Dims::filled(spec.shape.size(), 0);
  for (int axis = 0; axis < std::ssize(spec.axis_names); ++axis) {
    const auto found = named.find(spec.axis_names[axis]);
    if (found == named.end()) continue;
    asked[axis] = found->second;
    is_named[axis] = 1;
  }
  if (std::ranges::count(is_named, 1) == 0) return std::nullopt;
  Dims extents = fit_extents(label, piece, asked, spec.shape);
  for (int axis = 0; axis < extents.size(); ++axis) extents[axis] *= is_named[axis];
  return extents;
}

/// A format that nxa only reads may share its suffix with the output's.
void refuse_adding_to_namesake(const Output::State& output) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(output.path, ignored)) return;
  for (const Format* other : all_formats()) {
    if (other->create != nullptr || !other->has_suffix(output.path)) continue;
    if (InputFile file(output.path); !other->probe(file)) continue;
    fail("{}: it is {}, which nxa reads, but does not add to; convert it first", output.label(),
         other->name);
  }
}

/// Whether the input that users call `text` is the output's file or store, lies in it, or holds it.
bool overlaps(const Output::State& output, std::string_view text) {
  namespace fs = std::filesystem;
  if (remote::is_url(text) || remote::is_url(output.path)) return false;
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

void wait_for_standard_input() {
  if (isatty(STDIN_FILENO) != 0) return;  // Opening it is an error.
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  while (poll(&input, 1, /*timeout=*/-1) < 0 && errno == EINTR) {
  }
}

}  // namespace

Output::Output(const std::string& output, const SaveOptions& how) {
  Locator locator = split_at_colon(output);
  if (remote::is_url(locator.path)) remote::forget(locator.path);
  const Format* told = output_format(locator.path, how);
  const Format& format = told != nullptr ? *told : safetensors_format;
  state_ = std::make_shared<State>(
      State{std::move(locator.path), std::move(locator.name), &format, how});
  state_->is_model = told == nullptr || how.shard_size > 0;
  state_->needs_model = told == nullptr && how.shard_size == 0 && !state_->path.ends_with('/');
  if (state_->name) state_->require_format({});
  if (format.create == nullptr) {
    fail("{}: nxa reads {}, but does not write it", state_->label(), format.name);
  }
  if (state_->name && !format.has_names) {
    fail("{}: {} holds one array, without a name; leave ':{}' out", state_->label(), format.name,
         *state_->name);
  }
  if (state_->name) refuse_adding_to_namesake(*state_);
  if (state_->name) state_->check_name(*state_->name);
  check_options(*state_);
  if (!how.compression.empty()) state_->compression = parse_compression(how.compression);
}

std::string_view Output::format() const { return state_->format->name; }

bool Output::holds_attributes() const { return state_->format->has_attributes; }

void Output::lock_if_among(std::span<const std::string> inputs, const Options& options) {
  state_->is_input = std::ranges::any_of(inputs, [&](const std::string& input) {
    return input != "-" && is_same_place(split_at_colon(input).path, state_->path);
  });
  if (state_->is_input) state_->etag = remote::etag_at(state_->path);
  const auto is_output = [&](const std::string& input) { return overlaps(*state_, input); };
  if (std::ranges::none_of(inputs, is_output)) return;
  if (options.team) {
    if (state_->how.in_place)
      fail("{}: it cannot change while other ranks read it; leave {} out", state_->label(),
           Setting::in_place);
    if (leads(options)) state_->take_lock();
    return options.team->meet("the lock on the output");
  }
  // What feeds the pipe may change the output first, and so need the lock.
  const auto is_piped = [](const std::string& input) { return split_at_colon(input).path == "-"; };
  if (std::ranges::any_of(inputs, is_piped)) wait_for_standard_input();
  state_->take_lock();
}

void Output::State::require_format(const InputFolder& input) const {
  if (needs_model && !input.is_model) fail_without_format(path);
}

void Output::State::take_lock() {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(path, error);
  if (!error && !lock) lock = std::make_shared<FileLock>(real, path);
}

void Output::State::check_name(const std::string& member) const {
  if (member.empty()) fail("{}: '/' is the root group; name an array in it", label());
  check_depth(path, member);
  for (std::string_view rest = member; !rest.empty();) {
    const std::string_view part = rest.substr(0, rest.find('/'));
    rest.remove_prefix(std::min(part.size() + 1, rest.size()));
    if (part == "." || part == "..") {
      fail("{}: an array cannot be named '{}', as '{}' is no name; choose another after a colon",
           label(), member, part);
    }
  }
}

Dims Output::State::fit_chunks(Dims chunks, const Dims& shape) const {
  if (!format->has_chunks) {
    fail("{}: {} has no chunks; leave {} out", label(), format->name, Setting::chunks);
  }
  return fit_extents(label(), "chunk", std::move(chunks), shape);
}

Dims Output::State::fit_shards(const Dims& shards, const Dims& shape) const {
  return fit_extents(label(), "shard", shards, shape);
}

std::optional<Dims> Output::State::chunks_by_name(const ArraySpec& spec) const {
  std::optional<Dims> named = fit_named_extents(label(), "chunk", how.axis_chunks, spec);
  if (!named) return std::nullopt;
  Dims& chunks = *named;
  Dims left = spec.shape;
  for (int axis = 0; axis < chunks.size(); ++axis) {
    (chunks[axis] > 0 ? left : chunks)[axis] = 1;
  }
  const Dims automatic = automatic_chunks(left, product(chunks) * width_of(spec.dtype));
  for (int axis = 0; axis < chunks.size(); ++axis) chunks[axis] *= automatic[axis];
  return named;
}

std::optional<Dims> Output::State::shards_for(const ArraySpec& spec, bool is_alone) const {
  if (auto named = fit_named_extents(label(), "shard", how.axis_shards, spec)) return named;
  if (!how.shards || (!is_alone && how.shards->size() != spec.shape.size())) return std::nullopt;
  return fit_shards(*how.shards, spec.shape);
}

void Output::State::check_codec(Compression::Codec codec) const {
  const std::vector<Compression::Codec>& codecs = format->codecs;
  if (codec == Compression::Codec::none || std::ranges::count(codecs, codec) > 0) return;
  std::vector<std::string_view> names{name_of(Compression::Codec::none)};
  for (const Compression::Codec known : codecs) names.push_back(name_of(known));
  fail("{}: nxa does not write {} with {}; {} takes {} here", label(), format->name, name_of(codec),
       Setting::compression, fmt::join(names, ", "));
}

std::unique_ptr<Writer> Output::State::open_writer(const Warn& warn, InputFolder input,
                                                   bool is_shared) const {
  return create_checked(*format, path,
                        {.add = name.has_value(),
                         .overwrite = how.overwrite,
                         .in_place = how.in_place,
                         .is_shared = is_shared,
                         .is_model = is_model,
                         .shard_size = how.shard_size,
                         .zarr_format = how.zarr_format,
                         .lock = lock,
                         .etag = etag,
                         .warn = warn,
                         .input = std::move(input)});
}

void save_bytes(const std::string& path, bool overwrite,
                const std::function<std::vector<std::byte>()>& make) {
  OutputFile output(remote::without_secrets(path), {.overwrite = overwrite}, {});
  output.file().write(make());
  output.commit();
}

}  // namespace nxa
