#include "formats/npy/npy.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "formats/common/flat.hpp"
#include "formats/common/input_file.hpp"
#include "formats/common/locator.hpp"
#include "formats/common/output_file.hpp"
#include "formats/damage.hpp"
#include "formats/npy/header.hpp"

namespace nxa {
namespace {

using npy::Member;

/// One of the arrays that follow each other in a file.
struct Entry {
  std::string name;
  npy::Header header;
  std::int64_t offset = 0;  ///< Of the data.

  [[nodiscard]] std::int64_t end() const { return offset + header.data_bytes; }
};

/// A member's subarray axes follow the array's, and are in C order whatever the array's order.
Dims full_shape(const npy::Header& header, const Member& member) {
  Dims shape = header.shape;
  for (const std::int64_t extent : member.shape) shape.push_back(extent);
  return shape;
}

ArrayInfo info_of(const Entry& entry, const Member& member) {
  const Dims shape = full_shape(entry.header, member);
  Dims order = all_axes(shape.size());
  if (entry.header.fortran_order) {
    std::reverse(order.begin(), order.begin() + entry.header.shape.size());
  }
  return {.name = join_names(entry.name, member.name),
          .dtype = *member.dtype,
          .layout = Layout(shape, dense_strides(shape, order)),
          .stored_bytes = product(shape) * width_of(*member.dtype)};
}

FlatStorage storage_of(const Entry& entry, const Member& member) {
  FlatStorage storage{.big_endian = member.big_endian, .end = entry.end()};
  storage.offset = std::min(entry.offset + member.offset, entry.end());  // There may be no record.
  const std::int64_t record_bytes = entry.header.record.bytes;
  if (product(member.shape) * width_of(*member.dtype) != record_bytes) {
    storage.extents = member.shape;
    storage.byte_strides = member.byte_strides;
    storage.extents.insert(0, product(entry.header.shape));
    storage.byte_strides.insert(0, record_bytes);
  }
  return storage;
}

/// The member that `name` means. The first array's only numeric member needs no name.
const Member* find_member(const Entry& entry, const std::string& name) {
  const std::vector<Member>& members = entry.header.record.members;
  if (name.empty() && std::ranges::count(members, true, &Member::numeric) == 1) {
    return &*std::ranges::find(members, true, &Member::numeric);
  }
  const auto found = std::ranges::find(
      members, name, [&](const Member& member) { return join_names(entry.name, member.name); });
  return found == members.end() ? nullptr : &*found;
}

/// The number that `name` starts with, as in "2" and "2/energy"; else 0.
std::size_t entry_number(std::string_view name) {
  std::size_t number = 0;
  std::from_chars(name.begin(), name.end(), number);
  return number;
}

class NpyReader final : public Reader {
 public:
  NpyReader(std::shared_ptr<InputFile> file, ReadOptions options)
      : file_(std::move(file)), options_(std::move(options)) {
    read_entry(0);
  }

  Contents list(const std::string& name) override {
    if (!options_.list_only && file_->can_spool()) file_->spool();
    return walk(name, {});
  }

  Contents walk(const std::string& name, const Visit& visit) override {
    // The members of a record lie between each other.
    if (visit && entries_[0].header.record.members.size() > 1 && file_->can_spool()) file_->spool();
    Contents contents;
    for (std::size_t i = 0; i < entries_.size() || read_next_entry(); ++i) {
      const Entry& entry = entries_[i];
      for (const Member& member : entry.header.record.members) {
        const std::string full_name = join_names(entry.name, member.name);
        if (!is_within(full_name, name)) continue;
        if (!member.dtype) {
          contents.unsupported.push_back({full_name, member.reason, member.numeric});
          continue;
        }
        contents.arrays.push_back(info_of(entry, member));
        if (visit) visit(open(entry, member, /*leaves_rest=*/true));
      }
    }
    std::ranges::sort(contents.arrays, {}, &ArrayInfo::name);
    std::ranges::sort(contents.unsupported, {}, &Unsupported::name);
    return contents;
  }

  std::optional<OpenArray> open(const std::string& name) override {
    if (const Member* member = find_member(entries_[0], name)) return open(entries_[0], *member);
    const std::size_t number = entry_number(name);
    while (entries_.size() <= number) {
      if (!read_next_entry()) return std::nullopt;
    }
    const Member* member = find_member(entries_[number], name);
    if (member == nullptr) return std::nullopt;
    return open(entries_[number], *member);
  }

 private:
  OpenArray open(const Entry& entry, const Member& member, bool leaves_rest = false) {
    const std::string label = label_of(file_->name(), join_names(entry.name, member.name));
    if (!member.dtype) fail("{}: cannot read {}", label, member.reason);
    const ArrayInfo info = info_of(entry, member);
    FlatStorage storage = storage_of(entry, member);
    storage.leaves_rest = leaves_rest;
    return {info, flat_source(file_, {label, info.dtype, info.layout}, std::move(storage))};
  }

  /// Runs a parser, whose errors then name the array.
  template <class Parse>
  auto parsed(const std::string& name, Parse parse) const {
    try {
      return parse();
    } catch (const Error&) {
      rethrow_in(label_of(file_->name(), name));
    }
  }

  void read_entry(std::int64_t start) {
    Entry entry{.name = entries_.empty() ? "" : std::to_string(entries_.size())};
    const std::string prefix = file_->peek(start, npy::prefix_bytes);
    entry.offset = start + parsed(entry.name, [&] { return npy::header_bytes(prefix); });
    const std::string bytes = file_->peek(start, entry.offset - start);
    if (file_->size() < entry.offset) file_->reach(entry.offset);
    entry.header = parsed(entry.name, [&] {
      npy::Header header = npy::parse_header(bytes, options_.dtype);
      for (const Member& member : header.record.members) check_shape(full_shape(header, member));
      return header;
    });
    if (!file_->is_stream()) file_->reach(entry.end());
    entries_.push_back(std::move(entry));
  }

  /// Passes over the last array's data. Returns whether another array follows.
  bool read_next_entry() {
    if (at_end_) return false;
    const std::int64_t end = entries_.back().end();
    const bool pickled = entries_.back().header.record.pickled;
    file_->reach(end);
    const std::string next = pickled ? "" : file_->peek(end, std::ssize(npy::magic));
    if (!next.empty() && npy::magic.starts_with(next)) {
      read_entry(end);
      return true;
    }
    at_end_ = true;
    file_->read_to_end();
    if (!next.empty() && options_.warn) {
      options_.warn(fmt::format("{}: {} bytes after the last array are not part of any",
                                file_->name(), file_->size() - end));
    }
    return false;
  }

  std::shared_ptr<InputFile> file_;
  ReadOptions options_;
  std::vector<Entry> entries_;
  bool at_end_ = false;
};

class NpyWriter final : public Writer {
 public:
  NpyWriter(const std::filesystem::path& path, const WriteOptions& options)
      : output_(path, {.overwrite = options.overwrite}, {}) {}

  void add_array(const ArraySpec& spec, const std::function<void(Sink&)>& fill) override {
    const File& file = output_.file();
    if (std::exchange(has_array_, true)) fail("{}: npy holds only one array", file.name());
    const std::string header = npy::make_header(spec.dtype, spec.shape);
    file.write(std::as_bytes(std::span(header)));
    fill(*flat_sink(file, spec.dtype, spec.shape, {std::ssize(header), output_.sequential()}));
  }

  void commit() override { output_.commit(); }

 private:
  OutputFile output_;
  bool has_array_ = false;
};

}  // namespace

const Format npy_format{
    .name = "npy",
    .suffixes = {".npy"},
    .probe = [](InputFile& file) { return file.peek(0, std::ssize(npy::magic)) == npy::magic; },
    .open = [](const std::shared_ptr<InputFile>& file, const ReadOptions& options)
        -> std::unique_ptr<Reader> { return std::make_unique<NpyReader>(file, options); },
    .create = [](const std::filesystem::path& path, const WriteOptions& options)
        -> std::unique_ptr<Writer> { return std::make_unique<NpyWriter>(path, options); },
    .sink_traits = [](const ArraySpec&) { return SinkTraits{}; },
};

}  // namespace nxa
