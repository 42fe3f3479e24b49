#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/codecs/compression.hpp"
#include "formats/elements/chunk_grid.hpp"
#include "formats/elements/strings.hpp"
#include "formats/format/additions.hpp"
#include "formats/native/chunks.hpp"
#include "formats/native/native.hpp"
#include "formats/native/plain.hpp"
#include "formats/native/stream_source.hpp"
#include "formats/storage/interruption.hpp"
#include "formats/storage/output_file.hpp"
#include "formats/storage/remote/url.hpp"
#include "formats/storage/temporary_tail.hpp"

namespace nxa::native {
namespace {

/// Small enough to stay in the cache from a pipe through its checksum to its use.
constexpr std::int64_t stream_chunk_bytes = 256 << 10;

/// The default is zstd in a file, and none in a stream. Plain data needs a file, as its checksums
/// come first.
Description description_of(const ArraySpec& spec, bool sequential) {
  Description array{.name = spec.name,
                    .dtype = spec.dtype,
                    .shape = spec.shape,
                    .view = spec.view,
                    .chunks = spec.chunks,
                    .compressed = spec.compression
                                      ? spec.compression->codec == Compression::Codec::zstd
                                      : !sequential,
                    .axis_names = spec.axis_names,
                    .unlimited = spec.unlimited,
                    .is_coordinate = spec.is_coordinate,
                    .attributes = spec.attributes};
  const int width = width_of(spec.dtype);
  if (!array.chunks && array.compressed) {
    array.chunks = automatic_chunks(slab_chunks(spec.shape, max_band_bytes / width), width);
  } else if (!array.chunks && sequential) {
    // The table of a stream's chunks stays in memory until its end.
    constexpr std::int64_t most_chunks = 1 << 20, largest = 64 << 20;
    const std::int64_t elements =
        std::clamp(product(spec.shape) / most_chunks, stream_chunk_bytes / width, largest / width);
    array.chunks = slab_chunks(spec.shape, elements);
  }
  array.sorted = array.chunks.has_value();
  return array;
}

bool ends_with_only_data(std::span<const ArraySpec> arrays) {
  return arrays.size() > 1 && !arrays.back().is_coordinate &&
         std::ranges::all_of(arrays.first(arrays.size() - 1), &ArraySpec::is_coordinate);
}

WriteOptions in_place(const std::filesystem::path& path, WriteOptions options) {
  if (!remote::is_url(path.native())) options.in_place = true;
  return options;
}

/// Adds to a file in place: new records go after its committed length, where readers do not look,
/// and one write of the header then makes them part of it.
class NativeWriter final : public Writer {
 public:
  NativeWriter(const std::filesystem::path& path, const WriteOptions& options)
      : output_(path, in_place(path, options), {.streams_otherwise = true}),
        overwrite_(options.overwrite),
        header_{.hints = holds_one_array | replaces_nothing},
        records_(file(), output_.sequential(),
                 output_.is_copy() ? resume(path) : RecordWriter::Start()) {}

  void announce(std::span<const ArraySpec> arrays) override {
    if (arrays.size() != 1) header_.hints &= ~holds_one_array;
    if (!arrays.empty()) header_.hints &= ~leads_with_coordinates;
    if (count_arrays() == 0 && ends_with_only_data(arrays)) header_.hints |= leads_with_coordinates;
    if (std::ranges::any_of(arrays, &ArraySpec::is_coordinate)) header_.hints |= has_companions;
    for (const ArraySpec& spec : arrays) {
      check_place(spec.name, /*is_array=*/true);
      if (spec.text) header_.features_to_read |= holds_text;
    }
  }

  bool add_group(const GroupInfo& group) override {
    check_place(group.name, /*is_array=*/false);
    GroupInfo merged = old_group(group.name);
    const bool complete = merge_attributes(merged.attributes, group.attributes, overwrite_);
    enter(group.name, {.offset = put_description(Tag::group, encode(merged))});
    return complete;
  }

  void add_array(const ArraySpec& spec, const std::function<void(Sink&)>& fill) override {
    check_place(spec.name, /*is_array=*/true);
    if (!spec.text) return add_described(description_of(spec, output_.sequential()), spec, fill);

    std::string bytes;
    for (const std::int64_t number : gathered_strings(spec.shape, fill)) {
      const std::string_view string = spec.text->lexicon->at(number);
      append_count(bytes, string.size());
      bytes += string;
      check_text_bytes(std::ssize(bytes));
    }
    ArraySpec stored = spec;
    stored.dtype = Dtype::uint8;
    stored.shape = {std::ssize(bytes)};
    stored.chunks.reset();
    Description array = description_of(stored, output_.sequential());
    array.strings = {*spec.text, spec.shape};
    add_described(array, spec, filler_of(bytes));
  }

  void commit() override {
    begin();
    index_.write(records_, std::move(added_));
    records_.flush();
    if (!output_.sequential()) {
      // Otherwise a crash could keep the header, and lose the records that it vouches for.
      if (tail_) sync();
      header_.hints &= ~holds_one_array;
      if (count_arrays() == 1) header_.hints |= holds_one_array;
      header_.length = records_.offset();
      const Uninterrupted step;  // A signal on another thread must not cut the records off now.
      if (tail_) tail_->keep();
      file().write_at(0, bytes_of(encode(header_)));
    }
    output_.commit();
  }

 private:
  [[nodiscard]] const File& file() const { return output_.file(); }

  void add_described(const Description& array, const ArraySpec& spec, const FillSink& fill) {
    try {
      if (array.chunks) check_chunks(array);
    } catch (const Error&) {
      rethrow_in(label_of(file().name(), spec.name));
    }
    Entry entry{.offset = put_description(Tag::array, encode(array)), .is_array = true};
    if (array.chunks) {
      const int level = level_of(spec.compression.value_or(Compression{Compression::Codec::zstd}));
      write_chunks(records_, array, level, fill, entry);
    } else {
      write_plain(records_, array, fill, entry);
    }
    if (directory_.contains(spec.name)) header_.hints &= ~replaces_nothing;
    enter(spec.name, entry);
  }

  [[nodiscard]] std::int64_t count_arrays() const {
    return std::ranges::count_if(directory_, [](auto& named) { return named.second.is_array; });
  }

  void sync() const {
    if (fdatasync(file().descriptor()) != 0 && errno != EINVAL) file().fail_to("write");
  }

  /// Reads what the file holds, and returns where its records end.
  RecordWriter::Start resume(const std::filesystem::path& path) {
    old_.emplace(path);
    header_ = read_header(*old_);
    if (header_.features_to_add != 0) {
      fail("{}: adding to it needs feature {} of the nxa format, which is newer than this nxa",
           file().name(), std::countr_zero(header_.features_to_add));
    }
    const bool was_stream = header_.length == 0;
    if (was_stream) header_.length = old_->size();
    index_ = Index(*old_, header_.length);
    directory_ = index_.directory();
    // Newer ones may not stay true.
    header_.hints &= holds_one_array | replaces_nothing | leads_with_coordinates | has_companions;
    lacks_length_ = was_stream;
    tail_.emplace(file(), header_.length);
    return {header_.length, index_.digest()};
  }

  /// Comes before the first record.
  void begin() {
    if (std::exchange(has_started_, true)) return;
    if (output_.sequential()) file().write(bytes_of(encode(header_)));
    if (lacks_length_) {
      // Its end was the end of the file, which is about to move.
      file().write_at(0, bytes_of(encode(header_)));
      sync();
    }
  }

  std::int64_t put_description(Tag tag, const std::string& body) {
    begin();
    return records_.put(tag, bytes_of(body));
  }

  void enter(const std::string& name, const Entry& entry) {
    directory_[name] = added_[name] = entry;
  }

  GroupInfo old_group(const std::string& name) {
    const auto found = directory_.find(name);
    if (!old_ || found == directory_.end() || added_.contains(name)) return {name};
    const std::optional<Record> record = find_record(*old_, found->second.offset, header_.length);
    const auto body = record ? read_body(*old_, *record) : std::nullopt;
    const std::string label = label_of(file().name(), name);
    if (!body) fail_damaged("{}: its description is damaged", label);
    try {
      return decode_group(*body, [](const std::string& attribute, const Error& cause) {
        fail("the attribute {} has {}", attribute, cause.what());
      });
    } catch (const Error&) {
      rethrow_in(label + ": cannot change the group");
    }
  }

  void check_place(const std::string& name, bool is_array) const {
    const std::string label = label_of(file().name(), name);
    try {
      check_name(name);
    } catch (const Error&) {
      rethrow_in(file().name());
    }
    for (auto slash = name.find('/'); slash != name.npos; slash = name.find('/', slash + 1)) {
      const auto parent = directory_.find(name.substr(0, slash));
      if (parent != directory_.end() && parent->second.is_array) {
        fail("{}: '{}' is an array, so nothing can lie in it", label, parent->first);
      }
    }
    const auto same = directory_.find(name);
    if (same != directory_.end() && same->second.is_array) {
      if (!is_array) fail("{}: it is an array, so it cannot become a group", label);
      if (added_.contains(name)) fail("{}: two arrays have this name", label);
      if (!overwrite_) refuse_existing_array(file().name(), name);
      return;
    }
    const auto child = directory_.lower_bound(name + '/');
    const bool has_child = child != directory_.end() && is_within(child->first, name);
    if (is_array && (same != directory_.end() || has_child)) {
      fail("{}: it is a group; choose another name for the array", label);
    }
  }

  OutputFile output_;
  bool overwrite_;
  FileHeader header_;
  Directory directory_;
  Directory added_;
  bool has_started_ = false;

  // For a file that is added to.
  std::optional<InputFile> old_;
  Index index_;
  bool lacks_length_ = false;
  std::optional<TemporaryTail> tail_;

  RecordWriter records_;
};

}  // namespace

std::unique_ptr<Writer> create_writer(const std::filesystem::path& path,
                                      const WriteOptions& options) {
  return std::make_unique<NativeWriter>(path, options);
}

SinkTraits sink_traits(const ArraySpec& spec) {
  const std::optional<Dims> chunks = description_of(spec, /*sequential=*/false).chunks;
  return chunks ? chunk_sink_traits(*chunks) : SinkTraits{};
}

}  // namespace nxa::native
