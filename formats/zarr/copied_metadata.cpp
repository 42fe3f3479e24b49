#include "formats/zarr/copied_metadata.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "attributes/json_text.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/format/name_list.hpp"
#include "formats/zarr/keys.hpp"

namespace nxa::zarr {
namespace {

class TextBlob final : public Blob {
 public:
  TextBlob(std::string name, std::string text) : name_(std::move(name)), text_(std::move(text)) {}

  const std::string& name() const override { return name_; }
  ReadPrice price() const override { return {}; }
  std::int64_t size() const override { return std::ssize(text_); }
  FileVersion version() const override { return FileVersion::of_remote(name_, size(), "", {}); }
  std::optional<std::filesystem::path> local_path() const override { return std::nullopt; }

  void read(std::int64_t offset, std::span<std::byte> to) const override {
    std::ranges::copy(std::as_bytes(std::span(text_)).subspan(offset, to.size()), to.begin());
  }

 private:
  std::string name_;
  std::string text_;
};

class CopiedMetadataStore final : public Store {
 public:
  /// In version 2 the copy has an entry for each file, and else one for each node below the root.
  CopiedMetadataStore(std::shared_ptr<const Store> store, const JsonValue& copy, Version version)
      : store_(std::move(store)), version_(version) {
    members_[""];
    for (const JsonValue& entry : copy.members()) {
      const std::string key =
          clean_name(join_names(entry.key(), version == Version::v3 ? v3_key : ""));
      if (!is_node_name(parent_name(key))) continue;
      check_depth(name(), parent_name(key));
      files_.emplace(key, entry);
      for (std::string node = parent_name(key); !node.empty(); node = parent_name(node)) {
        members_[node];
        members_[parent_name(node)].insert(last_part(node));
      }
    }
  }

  const std::string& name() const override { return store_->name(); }
  std::string address(const std::string& key) const override { return store_->address(key); }
  ReadPrice price() const override { return store_->price(); }
  FileVersion::Time opened_at() const override { return store_->opened_at(); }

  StoreItem find(const std::string& key) const override {
    return members_.contains(key) ? StoreItem{StoreItem::Kind::folder} : store_->find(key);
  }

  bool has_blob(const std::string& key) const override {
    return is_copied(key) ? files_.contains(key) : store_->has_blob(key);
  }

  std::unique_ptr<Blob> open(const std::string& key) const override {
    if (!is_copied(key)) return store_->open(key);
    const auto found = files_.find(key);
    if (found == files_.end()) return nullptr;
    return std::make_unique<TextBlob>(join_names(name(), key), json_text(found->second));
  }

  std::unique_ptr<Blob> open_whole(const std::string& key, std::int64_t most_bytes) const override {
    return store_->open_whole(key, most_bytes);
  }

  std::unique_ptr<Blob> hold(const std::string& folder) const override {
    return store_->hold(folder);
  }
  bool can_list(const std::string& folder) const override { return store_->can_list(folder); }

  std::vector<std::string> list(const std::string& folder) const override {
    const auto found = members_.find(folder);
    return found != members_.end() ? std::vector(found->second.begin(), found->second.end())
                                   : std::vector<std::string>();
  }

  std::vector<std::string> list_if(
      const std::string& folder,
      const std::function<bool(std::string_view)>& wanted) const override {
    return store_->list_if(folder, wanted);
  }

  bool walk(const std::string& folder, const VisitBlob& visit) const override {
    return store_->walk(folder, visit);
  }

 private:
  [[nodiscard]] bool is_copied(const std::string& key) const {
    const bool holds_the_copies = version_ == Version::v3 && key == v3_key;
    return is_metadata_file(last_part(key)) && !holds_the_copies;
  }

  std::shared_ptr<const Store> store_;
  Version version_;
  std::map<std::string, JsonValue> files_;
  std::map<std::string, std::set<std::string>> members_;
};

}  // namespace

std::shared_ptr<const Store> with_copied_metadata(std::shared_ptr<const Store> store) {
  const Version version = store->has_blob(std::string(v3_key)) ? Version::v3 : Version::v2;
  const std::string key(version == Version::v3 ? v3_key : v2_consolidated_key);
  std::optional<JsonValue> copy = store->has_blob(key) ? read_json(*store, key) : std::nullopt;
  const std::string name = join_names(store->name(), key);
  try {
    if (copy && version == Version::v3) copy = copy->find(copy_key);
    if (copy) copy = copy->find("metadata");
    return copy ? std::make_shared<CopiedMetadataStore>(std::move(store), *copy, version) : nullptr;
  } catch (const Damage&) {
    rethrow_in(name);
  }
}

}  // namespace nxa::zarr
