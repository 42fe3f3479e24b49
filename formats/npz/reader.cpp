#include <algorithm>
#include <cmath>
#include <map>
#include <utility>
#include <variant>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/format/name_list.hpp"
#include "formats/npy/entry.hpp"
#include "formats/npz/npz.hpp"
#include "formats/zip/member.hpp"

namespace nxa::npz {
namespace {

/// macOS's archiver adds a file of that name under this folder for each of the user's.
bool is_named_as_npy(const zip::Entry& entry) {
  return entry.name.ends_with(".npy") && !entry.name.starts_with("__MACOSX/");
}

std::string read_start(zip::Member& member, std::int64_t count) {
  member.reach(count);
  std::string bytes(count, '\0');
  member.read(0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

class ArchiveReader final : public Reader {
 public:
  ArchiveReader(std::shared_ptr<InputFile> file, ReadOptions options)
      : file_(std::move(file)), options_(std::move(options)) {
    file_->spool();
    entries_ = zip::read_directory(*file_);
    for (const zip::Entry& entry : entries_) {
      if (entry.name.ends_with('/') && entry.bytes == 0) continue;
      // Of two members with one name, NumPy too reads the later.
      const zip::Entry*& named = by_name_[array_name(entry.name)];
      if (named != nullptr && named->name != entry.name) {
        fail("{}: its members '{}' and '{}' name the same array", file_->name(), named->name,
             entry.name);
      }
      named = &entry;
    }
  }

  Contents list(const std::string& name) override {
    Contents contents;
    std::vector<std::string_view> stored_names;
    for (const auto& [array, entry] : by_name_) {
      if (!is_within(array, name) && !is_within(name, array)) continue;
      const auto content = examine(array, *entry);
      if (const auto* other = std::get_if<Unsupported>(&content)) {
        if (is_within(array, name)) contents.unsupported.push_back(*other);
        continue;
      }
      stored_names.push_back(without_suffix(entry->name));
      const std::size_t first = contents.arrays.size();
      npy::list_members(std::get<npy::Entry>(content), name, contents);
      for (ArrayInfo& info : std::span(contents.arrays).subspan(first)) add_storage(info, *entry);
    }
    complete_listing(contents, name, {});
    warn_of_cleaned(file_->name(), stored_names, options_);
    return contents;
  }

  std::optional<OpenArray> open(const std::string& name) override {
    // The name may be that of a structured array's member.
    auto found = by_name_.find(name);
    for (std::string above = name; found == by_name_.end() && !above.empty();) {
      above = parent_name(above);
      found = by_name_.find(above);
    }
    if (found == by_name_.end()) return std::nullopt;
    const auto& [array, entry] = *found;
    if (latest_.entry != entry) latest_ = {examine(array, *entry), entry};
    const auto& content = latest_.content;
    if (const auto* other = std::get_if<Unsupported>(&content)) {
      if (array != name) return std::nullopt;
      fail("{}: cannot read {}", label_of(file_->name(), name), other->reason);
    }
    const npy::Entry& npy = std::get<npy::Entry>(content);
    const npy::Member* member = npy::find_member(npy, name);
    if (member == nullptr) return std::nullopt;
    OpenArray opened = npy::open_member(npy, *member, bytes_for(npy), *file_, entry->offset);
    add_storage(opened.info, *entry);
    return opened;
  }

  void verify_rest() override {
    for (const zip::Entry& entry : entries_) {
      if (!entry.is_readable()) continue;
      const auto found = by_name_.find(array_name(entry.name));
      Contents contents;
      if (found != by_name_.end() && found->second == &entry) {
        const auto content = examine(found->first, entry);
        if (const auto* npy = std::get_if<npy::Entry>(&content)) {
          npy::list_members(*npy, "", contents);
        }
      }
      // Reading one of its arrays checks a member, unless that is a small part of a record.
      const bool is_read =
          contents.arrays.size() == 1 && contents.arrays[0].stored_bytes > entry.bytes / 2;
      if (!is_read) bytes_of(entry)->check();
    }
  }

 private:
  static void add_storage(ArrayInfo& info, const zip::Entry& entry) {
    if (entry.method == zip::stored_method) return;
    info.compression = "gzip";
    const double share = double(info.stored_bytes) / double(entry.bytes);
    info.stored_bytes = std::llround(share * double(entry.stored_bytes));
  }

  [[nodiscard]] std::shared_ptr<zip::Member> bytes_of(const zip::Entry& entry) const {
    return zip::open_member(file_, entry, label_of(file_->name(), array_name(entry.name)));
  }

  /// The fields of a table share its bytes, so that it is checked and inflated only a few times.
  [[nodiscard]] std::shared_ptr<ByteSource> bytes_for(const npy::Entry& npy) {
    constexpr int most_inflations = 3;
    if (latest_.bytes) return latest_.bytes;
    std::shared_ptr<ByteSource> bytes = bytes_of(*latest_.entry);
    if (npy.header.record.members.size() == 1) return bytes;
    if (!bytes->is_stream()) return latest_.bytes = bytes;
    if (++latest_.inflations <= most_inflations) return bytes;
    return latest_.bytes = spooled(*bytes, latest_.entry->bytes);
  }

  [[nodiscard]] std::variant<npy::Entry, Unsupported> examine(const std::string& name,
                                                              const zip::Entry& entry) const {
    if (!entry.is_readable()) {
      return Unsupported{name, zip::obstacle_of(entry), is_named_as_npy(entry)};
    }
    const std::shared_ptr<zip::Member> member = bytes_of(entry);
    const std::string prefix = read_start(*member, std::min(entry.bytes, npy::prefix_bytes));
    if (!prefix.starts_with(npy::magic) && !is_named_as_npy(entry)) {
      return Unsupported{name, "a file that is not npy"};
    }
    const auto parsed = [&](auto parse) {
      try {
        return parse();
      } catch (const Error&) {
        member->check();  // Damage is the likelier cause.
        rethrow_in(label_of(file_->name(), name));
      }
    };
    const std::string header =
        read_start(*member, parsed([&] { return npy::header_bytes(prefix); }));
    npy::Entry npy = parsed([&] { return npy::parse_entry(name, header, 0, options_.dtype); });
    member->reach(npy.end());
    // A damaged shape would leave the most unread, and so unchecked.
    if (npy.end() < entry.bytes && !npy.header.record.pickled) member->check();
    return npy;
  }

  /// The member from which an array was last opened.
  struct Latest {
    std::variant<npy::Entry, Unsupported> content;
    const zip::Entry* entry = nullptr;
    std::shared_ptr<ByteSource> bytes;
    int inflations = 0;
  };

  Latest latest_;
  std::shared_ptr<InputFile> file_;
  ReadOptions options_;
  std::vector<zip::Entry> entries_;
  std::map<std::string, const zip::Entry*> by_name_;
};

}  // namespace

std::unique_ptr<Reader> open_reader(const std::shared_ptr<InputFile>& file,
                                    const ReadOptions& options) {
  return std::make_unique<ArchiveReader>(file, options);
}

}  // namespace nxa::npz
