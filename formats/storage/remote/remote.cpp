#include "formats/storage/remote/remote.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/parallel.hpp"
#include "formats/storage/input_versions.hpp"
#include "formats/storage/remote/memo.hpp"
#include "formats/storage/remote/reader.hpp"

namespace nxa::remote {
namespace {

using ReaderPtr = std::shared_ptr<ObjectReader>;
using Listing = std::shared_ptr<const FolderEntries>;  // By name. Null if the server does not tell.

/// With so many requests in flight, each of 30 ms, on a link of 500 MB/s.
constexpr ReadPrice remote_price{.call = 500'000, .byte = 2, .abreast = 64};

/// Where nothing can be listed, a folder is known by one of these.
constexpr std::array folder_marks{"zarr.json",         ".zgroup",
                                  ".zarray",           ".zmetadata",
                                  "model.safetensors", "model.safetensors.index.json"};

struct Answers {
  Memo<ReaderPtr> objects{512};
  Memo<Listing> listings{512};
  Memo<bool> folders{4096};
};

Answers& answers() {
  static Answers& all = *new Answers;
  return all;
}

class RemoteBlob final : public Blob {
 public:
  explicit RemoteBlob(ReaderPtr reader) : reader_(std::move(reader)) {}

  const std::string& name() const override { return reader_->object().address(); }
  ReadPrice price() const override { return remote_price; }
  std::int64_t size() const override { return reader_->object().size(); }

  /// Every response is checked to be of this one.
  FileVersion version() const override { return reader_->object().version(); }

  void read(std::int64_t offset, std::span<std::byte> to) const override {
    reader_->read(offset, to);
  }
  std::optional<std::filesystem::path> local_path() const override { return std::nullopt; }

 private:
  ReaderPtr reader_;
};

ReaderPtr fetch_start(const ServicePtr& service, const std::string& address, std::int64_t bytes,
                      bool keeps_head) {
  std::vector<std::byte> head;
  std::shared_ptr<Object> object = Object::open(service, address, bytes, head);
  if (!object) return nullptr;
  return std::make_shared<ObjectReader>(std::move(object), std::move(head), keeps_head);
}

/// Null if it is absent, or a folder.
ReaderPtr known_object(const ServicePtr& service, const std::string& address) {
  if (address.ends_with('/') || (!address_above(address) && !Url(address).is_http()))
    return nullptr;
  return answers().objects.get(address, [=] {
    const ReaderPtr reader = fetch_start(service, address, page_bytes, /*keeps_head=*/false);
    return reader && !reader->object().is_index_page() ? reader : nullptr;
  });
}

ReaderPtr object_unless_denied(const ServicePtr& service, const std::string& address) try {
  return known_object(service, address);
} catch (const Denied&) {
  return nullptr;
}

/// A name from a server must not lead out of its folder.
bool is_unusable(const FolderEntry& entry) {
  const std::string& name = entry.name;
  return name.empty() || name == "." || name == ".." ||
         name.find_first_of(std::string_view("/\0", 2)) != name.npos;
}

Listing known_listing(const ServicePtr& service, const std::string& folder) {
  return answers().listings.get(address_below(folder, ""), [=]() -> Listing {
    std::optional<FolderEntries> entries = service->list(folder, /*any_will_do=*/false);
    if (!entries) return nullptr;
    std::erase_if(*entries, is_unusable);
    std::ranges::stable_sort(*entries, {}, &FolderEntry::name);
    const auto twice = std::ranges::unique(*entries, {}, &FolderEntry::name);
    entries->erase(twice.begin(), twice.end());
    return std::make_shared<const FolderEntries>(*std::move(entries));
  });
}

bool has_folder_mark(const ServicePtr& service, const std::string& folder) {
  std::atomic<bool> found = false;
  run_each(folder_marks.size(), folder_marks.size(), [&](std::int64_t number) {
    if (object_unless_denied(service, address_below(folder, folder_marks[number]))) found = true;
  });
  return found;
}

bool is_folder(const ServicePtr& service, const std::string& address) {
  return answers().folders.get(address_below(address, ""), [=] {
    if (address.starts_with("hf:")) {  // Its listing comes whole in any case.
      if (const Listing listing = known_listing(service, address)) return !listing->empty();
    } else if (const auto some = service->list(address, /*any_will_do=*/true)) {
      return !some->empty();
    }
    return has_folder_mark(service, address);
  });
}

/// What the listing of its folder says, if that is at hand.
std::optional<StoreItem::Kind> listed_kind(const std::string& address) {
  const std::optional<std::string> above = address_above(address);
  const Listing listing = above ? answers().listings.find(*above + '/').value_or(nullptr) : nullptr;
  if (!listing) return std::nullopt;
  const std::string name = last_part(clean_name(address));
  const auto found = std::ranges::lower_bound(*listing, name, {}, &FolderEntry::name);
  if (found == listing->end() || found->name != name) return StoreItem::Kind::absent;
  return found->is_folder ? StoreItem::Kind::folder : StoreItem::Kind::blob;
}

class RemoteStore final : public Store {
 public:
  RemoteStore(std::string address, std::string name, bool denial_is_absence)
      : service_(service_for(address)),
        address_(std::move(address)),
        name_(std::move(name)),
        denial_is_absence_(denial_is_absence) {
    while (name_.ends_with('/')) name_.pop_back();
  }

  const std::string& name() const override { return name_; }
  std::string address(const std::string& key) const override {
    return address_below(address_, key);
  }
  ReadPrice price() const override { return remote_price; }

  /// A server's times are rounded to seconds, either way.
  FileVersion::Time opened_at() const override {
    const std::scoped_lock lock(mutex_);
    return std::max(opened_at_, servers_time_.value_or(opened_at_)) + std::chrono::seconds(1);
  }

  /// Only a blob that has to be asked for has a version.
  StoreItem find(const std::string& key) const override {
    if (key.empty()) return {StoreItem::Kind::folder};
    if (const auto kind = listed_kind(address(key))) return {*kind};
    if (const ReaderPtr reader = object_unless_denied(service_, address(key))) {
      return {StoreItem::Kind::blob, false, noted(reader)->object().version()};
    }
    return {is_folder(service_, address(key)) ? StoreItem::Kind::folder : StoreItem::Kind::absent};
  }

  bool has_blob(const std::string& key) const override {
    const auto kind = listed_kind(address(key));
    return kind ? kind == StoreItem::Kind::blob : open(key) != nullptr;
  }

  std::unique_ptr<Blob> open(const std::string& key) const override {
    const auto object_at = denial_is_absence_ ? object_unless_denied : known_object;
    const ReaderPtr reader = object_at(service_, address(key));
    return reader ? std::make_unique<RemoteBlob>(noted(reader)) : nullptr;
  }

  std::unique_ptr<Blob> open_whole(const std::string& key, std::int64_t most_bytes) const override {
    const ReaderPtr reader = fetch_start(service_, address(key), most_bytes, /*keeps_head=*/true);
    return reader ? std::make_unique<RemoteBlob>(noted(reader)) : nullptr;
  }

  std::unique_ptr<Blob> hold(const std::string& /*folder*/) const override { return nullptr; }

  bool can_list(const std::string& folder) const override {
    return known_listing(service_, address(folder)) != nullptr;
  }

  std::vector<std::string> list(const std::string& folder) const override {
    return list_if(folder, [](std::string_view) { return true; });
  }

  std::vector<std::string> list_if(
      const std::string& folder,
      const std::function<bool(std::string_view)>& wanted) const override {
    const Listing listing = known_listing(service_, address(folder));
    if (!listing) {
      fail("{}: the server does not list what the folder holds", join_names(name_, folder));
    }
    std::vector<std::string> names;
    for (const FolderEntry& entry : *listing) {
      if (wanted(entry.name)) names.push_back(entry.name);
    }
    return names;
  }

  /// It would take a request for each thousand blobs.
  bool walk(const std::string& /*folder*/, const VisitBlob& /*visit*/) const override {
    return false;
  }

 private:
  /// Throws Error if this store has seen another version of it.
  ReaderPtr noted(ReaderPtr reader) const {
    constexpr std::size_t most_noted = 1 << 16;
    const Object& object = reader->object();
    const std::hash<std::string> hash;
    const std::size_t version = object.version().digest();
    const std::scoped_lock lock(mutex_);
    if (!servers_time_) servers_time_ = object.opened_at();
    if (versions_.size() < most_noted) versions_.emplace(hash(object.address()), version);
    const auto seen = versions_.find(hash(object.address()));
    if (seen != versions_.end() && seen->second != version) fail_changed(object.address());
    return reader;
  }

  ServicePtr service_;
  std::string address_;
  std::string name_;
  bool denial_is_absence_;
  FileVersion::Time opened_at_ = std::chrono::system_clock::now();
  mutable std::mutex mutex_;
  mutable std::optional<FileVersion::Time> servers_time_;
  mutable std::unordered_map<std::size_t, std::size_t> versions_;  // Hashes, by those of addresses.
};

}  // namespace

std::unique_ptr<Blob> open_file(const std::string& address) {
  const ServicePtr service = service_for(address);
  if (const ReaderPtr reader = object_unless_denied(service, address)) {
    return std::make_unique<RemoteBlob>(reader);
  }
  if (is_folder(service, address)) return nullptr;
  std::ignore = known_object(service, address);  // It throws again if it was denied.
  fail("{}: there is no such file or folder (404)", address);
}

std::shared_ptr<const Store> open_store(const std::string& address, std::string name,
                                        bool denial_is_absence) {
  return std::make_shared<RemoteStore>(address, std::move(name), denial_is_absence);
}

StoreItem find(const std::string& address) {
  const ServicePtr service = service_for(address);
  if (const ReaderPtr reader = object_unless_denied(service, address)) {
    return {StoreItem::Kind::blob, false, reader->object().version()};
  }
  return {is_folder(service, address) ? StoreItem::Kind::folder : StoreItem::Kind::absent};
}

std::optional<FileVersion> version_at(const std::string& address) {
  const ReaderPtr reader = known_object(service_for(address), address);
  return reader ? std::optional(reader->object().version()) : std::nullopt;
}

std::string etag_at(const std::string& address) {
  if (!is_url(address)) return "";
  const ReaderPtr reader = object_unless_denied(service_for(address), address);
  return reader ? reader->object().etag() : "";
}

void forget(const std::string& address) {
  const std::string prefix = address_above(address).value_or(address);
  answers().objects.forget(prefix);
  answers().listings.forget(prefix);
  answers().folders.forget(prefix);
}

}  // namespace nxa::remote
