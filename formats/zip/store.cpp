#include "formats/zip/store.hpp"

#include <algorithm>
#include <utility>

#include "array/memory.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/codecs/codecs.hpp"
#include "formats/zip/crc.hpp"
#include "formats/zip/member.hpp"

namespace nxa::zip {
namespace {

/// In order, the keys below the folder "a" end before "a0".
constexpr char after_slash = '/' + 1;

/// Archivers write "./a/b", and on Windows some write "a\b". Nothing if it leads out of its folder.
std::optional<std::string> key_of(std::string_view name) {
  if (name.find('\0') != name.npos) return std::nullopt;
  std::string key;
  while (!name.empty()) {
    const std::string_view part = name.substr(0, name.find_first_of("/\\"));
    name.remove_prefix(std::min(part.size() + 1, name.size()));
    if (part == "..") return std::nullopt;
    if (!part.empty() && part != ".") key.append(key.empty() ? "" : "/").append(part);
  }
  return key;
}

}  // namespace

class ArchiveStore::MemberBlob final : public Blob {
 public:
  MemberBlob(const ArchiveStore& store, const std::string& key)
      : store_(store),
        name_(store.address(key)),
        entry_(store.readable(key)),
        start_(data_offset(*store.file_, entry_)) {
    check_sizes(entry_, name_);
  }

  [[nodiscard]] const std::string& name() const override { return name_; }
  [[nodiscard]] ReadPrice price() const override { return store_.price(); }
  [[nodiscard]] std::int64_t size() const override { return entry_.bytes; }
  [[nodiscard]] FileVersion version() const override {
    const struct stat none{};
    return FileVersion::of(none);
  }
  [[nodiscard]] std::optional<std::filesystem::path> local_path() const override {
    return std::nullopt;
  }

  void read(std::int64_t offset, std::span<std::byte> to) const override {
    if (offset + std::ssize(to) > size()) fail_damaged("{}: the member is cut off", name_);
    if (std::ssize(to) == size()) return read_whole(to);
    if (entry_.method == stored_method) return store_.file_->read(start_ + offset, to);
    const std::int64_t start = store_.inflated(entry_, name_);
    store_.spool_->read_at(start + offset, to);
  }

 private:
  void read_whole(std::span<std::byte> to) const {
    thread_local Scratch scratch;
    const bool is_stored = entry_.method == stored_method;
    const std::span<std::byte> stored =
        is_stored ? to : std::span(scratch.take(entry_.stored_bytes), entry_.stored_bytes);
    store_.file_->read(start_, stored);
    try {
      if (!is_stored) inflate_block(stored, to);
      if (crc_of(to) != entry_.crc) fail_damaged("its CRC does not match");
    } catch (const Damage&) {
      rethrow_in(name_);
    }
  }

  const ArchiveStore& store_;
  std::string name_;
  const Entry& entry_;
  std::int64_t start_;
};

ArchiveStore::ArchiveStore(std::shared_ptr<InputFile> file) : file_(std::move(file)) {
  file_->spool();
  for (Entry& entry : read_directory(*file_)) {
    std::optional<std::string> key = key_of(entry.name);
    if (!key) fail_damaged("{}: its member '{}' lies outside it", name(), entry.name);
    const bool is_folder = key->empty() || entry.name.ends_with('/') || entry.name.ends_with('\\');
    // macOS's archiver keeps each file's extended attributes there.
    if (is_folder || key->starts_with("__MACOSX/")) continue;
    entries_.insert_or_assign(*std::move(key), std::move(entry));
  }
}

std::string ArchiveStore::address(const std::string& key) const { return join_names(name(), key); }

StoreItem ArchiveStore::find(const std::string& key) const {
  if (entries_.contains(key)) return {StoreItem::Kind::blob};
  return {key.empty() || !below(key).empty() ? StoreItem::Kind::folder : StoreItem::Kind::absent};
}

std::unique_ptr<Blob> ArchiveStore::open(const std::string& key) const {
  const StoreItem item = find(key);
  if (item.is_folder()) fail("{}: it is a folder", address(key));
  return item.is_blob() ? std::make_unique<MemberBlob>(*this, key) : nullptr;
}

std::vector<std::string> ArchiveStore::list(const std::string& folder) const {
  return list_if(folder, [](std::string_view) { return true; });
}

std::vector<std::string> ArchiveStore::list_if(
    const std::string& folder, const std::function<bool(std::string_view)>& wanted) const {
  std::vector<std::string> names;
  const std::size_t start = folder.empty() ? 0 : folder.size() + 1;
  for (auto [next, end] = below(folder); next != end;) {
    const std::string& key = next->first;
    const std::size_t slash = key.find('/', start);
    const std::string_view name = std::string_view(key).substr(0, slash).substr(start);
    if (wanted(name)) names.emplace_back(name);
    next = slash == key.npos ? std::next(next)
                             : entries_.lower_bound(key.substr(0, slash) + after_slash);
  }
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

bool ArchiveStore::walk(const std::string& folder, const VisitBlob& visit) const {
  for (const auto& [key, entry] : below(folder)) visit(last_part(key), entry.stored_bytes);
  return true;
}

std::shared_ptr<InputFile> ArchiveStore::extract(const std::string& key) const {
  const File copy = File::temporary();
  copy_member(readable(key), address(key), copy, 0);
  return std::make_shared<InputFile>(address(key), copy);
}

void ArchiveStore::verify() const {
  for (const auto& [key, entry] : entries_) {
    if (entry.is_readable()) open_member(file_, entry, address(key))->check();
  }
}

auto ArchiveStore::below(const std::string& folder) const
    -> std::ranges::subrange<Entries::const_iterator> {
  if (folder.empty()) return {entries_.begin(), entries_.end()};
  return {entries_.lower_bound(folder + '/'), entries_.lower_bound(folder + after_slash)};
}

const Entry& ArchiveStore::readable(const std::string& key) const {
  const Entry& entry = entries_.at(key);
  if (!entry.is_readable()) fail("{}: cannot read {}", address(key), obstacle_of(entry));
  return entry;
}

void ArchiveStore::copy_member(const Entry& entry, const std::string& name, const File& to,
                               std::int64_t offset) const {
  const std::shared_ptr<Member> member = open_member(file_, entry, name);
  copy_bytes(*member, 0, to, offset, entry.bytes);
  member->check();
}

std::int64_t ArchiveStore::inflated(const Entry& entry, const std::string& name) const {
  const std::scoped_lock lock(inflating_);
  if (const auto known = spooled_.find(&entry); known != spooled_.end()) return known->second;
  if (!spool_) spool_.emplace(File::temporary());
  const std::int64_t offset = spool_->size();
  copy_member(entry, name, *spool_, offset);
  return spooled_[&entry] = offset;
}

}  // namespace nxa::zip
