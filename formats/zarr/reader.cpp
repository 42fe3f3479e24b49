#include <algorithm>
#include <set>
#include <utility>

#include "attributes/shelf.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/format/name_list.hpp"
#include "formats/storage/input_file.hpp"
#include "formats/storage/temporary_name.hpp"
#include "formats/zarr/source.hpp"
#include "formats/zarr/zarr.hpp"

namespace nxa::zarr {
namespace {

class StoreReader final : public Reader {
 public:
  StoreReader(const InputFile& folder, const ReadOptions& options)
      : store_(folder.store(options.allow_external)),
        versions_(folder.versions()),
        void_dtype_(options.dtype) {}

  Contents list(const std::string& name) override {
    Listing listing;
    if (is_node_name(name) && store_->find(name).is_folder()) add(name, listing);
    Contents& contents = listing.contents;
    if (name.empty() && count(contents) == 0) {
      fail("{}: it is not a Zarr store: it has no {}, {} or {}", store_->name(), v3_key,
           v2_group_key, v2_array_key);
    }
    sort_by_name(contents);
    return std::move(contents);
  }

  std::optional<OpenArray> open(const std::string& name) override {
    if (!is_node_name(name)) return std::nullopt;
    std::optional<Node> node = read_node(*store_, name, void_dtype_, versions_.get());
    if (!node || std::holds_alternative<GroupInfo>(*node)) return std::nullopt;
    if (const auto* other = std::get_if<Unsupported>(&*node)) {
      fail("{}: cannot read {}", label_of(store_->name(), name), other->reason);
    }
    ArrayNode array = std::get<ArrayNode>(*node);
    ArrayInfo info = array.info;
    array.info.attributes.clear();  // They may be large, and many sources open at once.
    return OpenArray{std::move(info), open_source(store_, array)};
  }

 private:
  struct Listing {
    Contents contents;
    AttributeShelf shelf;
    std::set<FileVersion::Identity> folders;  ///< Those entered, since symlinks may loop.
  };

  static std::size_t count(const Contents& contents) {
    return contents.groups.size() + contents.arrays.size() + contents.unsupported.size();
  }

  void add(const std::string& name, Listing& listing) const {
    check_depth(store_->name(), name);
    Contents& contents = listing.contents;
    std::optional<Node> node = read_node(*store_, name, void_dtype_, versions_.get());
    if (!node) {
      // A folder without metadata is a group if there is something in it, and it is not hidden.
      const std::size_t before = count(contents);
      if (!last_part(name).starts_with('.')) add_members(name, listing);
      if (count(contents) > before) contents.groups.push_back({name});
    } else if (auto* group = std::get_if<GroupInfo>(&*node)) {
      listing.shelf.shelve_large(group->attributes);
      contents.groups.push_back(std::move(*group));
      add_members(name, listing);
    } else if (auto* array = std::get_if<ArrayNode>(&*node)) {
      array->info.stored_bytes = stored_bytes(*store_, name);
      listing.shelf.shelve_large(array->info.attributes);
      contents.arrays.push_back(std::move(array->info));
    } else {
      contents.unsupported.push_back(std::get<Unsupported>(*node));
    }
  }

  void add_members(const std::string& group, Listing& listing) const {
    const std::optional<FileVersion> folder = store_->find(group).version;
    if (folder && !listing.folders.insert(folder->identity()).second) {
      std::erase_if(listing.contents.groups, [&](const GroupInfo& in) { return in.name == group; });
      listing.contents.unsupported.push_back({group, "another name of a group that is listed"});
      return;
    }
    for (const std::string& name : store_->list(group)) {
      if (name.ends_with(partial_ending) || name.ends_with(old_ending)) continue;
      const std::string member = join_names(group, name);
      if (store_->find(member).is_folder()) add(member, listing);
    }
  }

  std::shared_ptr<const Store> store_;
  std::shared_ptr<InputVersions> versions_;
  std::optional<Dtype> void_dtype_;
};

}  // namespace

std::unique_ptr<Reader> open_reader(const std::shared_ptr<InputFile>& folder,
                                    const ReadOptions& options) {
  if (!folder->is_folder()) {
    fail("{}: it is a file, and a Zarr store is read by naming its folder", folder->name());
  }
  return std::make_unique<StoreReader>(*folder, options);
}

}  // namespace nxa::zarr
