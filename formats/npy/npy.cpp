#include "formats/npy/npy.hpp"

#include <charconv>
#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/elements/flat.hpp"
#include "formats/format/name_list.hpp"
#include "formats/format/single_writer.hpp"
#include "formats/npy/entry.hpp"
#include "formats/npy/payload.hpp"
#include "formats/storage/input_file.hpp"

namespace nxa {
namespace {

using npy::Entry;
using npy::Member;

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
    if (options_.list_only || !file_->can_spool()) return walk(name, {});
    listed_ahead_ = name.empty() && seems_to_hold_one_array();
    if (!listed_ahead_) {
      file_->spool();
      return walk(name, {});
    }
    Contents contents;
    npy::list_members(entries_[0], name, contents);
    return contents;
  }

  Contents walk(const std::string& name, const Visit& visit) override {
    // The members of a record lie between each other.
    if (visit && entries_[0].header.record.members.size() > 1 && file_->can_spool()) file_->spool();
    Contents contents;
    for (std::size_t i = 0; i < entries_.size() || read_next_entry(); ++i) {
      const Entry& entry = entries_[i];
      for (const Member* member : npy::list_members(entry, name, contents)) {
        if (visit) visit(open(entry, *member, /*leaves_rest=*/true));
      }
    }
    if (name.empty() && stray_bytes_ > 0) {
      // They may be rows that were appended without a new header, so a copy must not drop them.
      contents.unsupported.push_back({std::to_string(entries_.size()), stray_text()});
    }
    sort_by_name(contents);
    return contents;
  }

  std::optional<OpenArray> open(const std::string& name) override {
    if (const Member* member = find_member(entries_[0], name)) {
      return open(entries_[0], *member, /*leaves_rest=*/listed_ahead_);
    }
    const std::size_t number = entry_number(name);
    while (entries_.size() <= number) {
      if (!read_next_entry()) return std::nullopt;
    }
    const Member* member = find_member(entries_[number], name);
    if (member == nullptr) return std::nullopt;
    return open(entries_[number], *member);
  }

  void finish() override {
    if (listed_ahead_ && read_next_entry()) {
      fail("{}: more arrays follow its first, which a pipe shows too late; save it to a file first",
           file_->name());
    }
    if (listed_ahead_ && stray_bytes_ > 0) {
      fail("{}: it has {}, which a pipe shows too late; save it to a file first", file_->name(),
           stray_text());
    }
  }

 private:
  [[nodiscard]] std::string stray_text() const {
    return fmt::format("{} bytes after the last array", stray_bytes_);
  }

  /// Nothing in a header tells whether more arrays were appended, so a large one is trusted.
  bool seems_to_hold_one_array() {
    constexpr std::int64_t furthest_peek = 4 << 20;
    const Entry& first = entries_[0];
    return first.header.record.members.size() == 1 && first.header.record.members[0].dtype &&
           (first.end() > furthest_peek || file_->peek(first.end(), 1).empty());
  }

  OpenArray open(const Entry& entry, const Member& member, bool leaves_rest = false) {
    return npy::open_member(entry, member, file_, *file_, 0, leaves_rest);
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
    const std::string name = entries_.empty() ? "" : std::to_string(entries_.size());
    const std::string prefix = file_->peek(start, npy::prefix_bytes);
    const std::int64_t data = start + parsed(name, [&] { return npy::header_bytes(prefix); });
    const std::string bytes = file_->peek(start, data - start);
    if (file_->size() < data) file_->reach(data);
    Entry entry =
        parsed(name, [&] { return npy::parse_entry(name, bytes, start, options_.dtype); });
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
    if (!next.empty()) stray_bytes_ = file_->size() - end;
    return false;
  }

  std::shared_ptr<InputFile> file_;
  ReadOptions options_;
  std::vector<Entry> entries_;
  std::int64_t stray_bytes_ = 0;
  bool at_end_ = false;
  bool listed_ahead_ = false;  // Whether list() has told of a stream's first array alone.
};

void write_npy(const OutputFile& output, const ArraySpec& spec, const SingleWriter::Fill& fill) {
  const File& file = output.file();
  const auto [header, dtype, shape, fill_elements] = npy::payload_of(spec, fill);
  file.write(std::as_bytes(std::span(header)));
  fill_elements(*flat_sink(file, dtype, shape, {std::ssize(header), output.sequential()}));
}

}  // namespace

const Format npy_format{
    .name = "npy",
    .suffixes = {".npy"},
    .has_text = true,
    .probe = [](InputFile& file) { return file.peek(0, std::ssize(npy::magic)) == npy::magic; },
    .open = [](const std::shared_ptr<InputFile>& file, const ReadOptions& options)
        -> std::unique_ptr<Reader> { return std::make_unique<NpyReader>(file, options); },
    .create = [](const std::filesystem::path& path,
                 const WriteOptions& options) -> std::unique_ptr<Writer> {
      return std::make_unique<SingleWriter>(path, options, WriteStyle(), write_npy);
    },
    .sink_traits = [](const ArraySpec&) { return SinkTraits{}; },
};

}  // namespace nxa
