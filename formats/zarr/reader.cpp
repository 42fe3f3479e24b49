#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <utility>

#include "attributes/shelf.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/parallel.hpp"
#include "formats/format/name_list.hpp"
#include "formats/format/ome.hpp"
#include "formats/storage/external.hpp"
#include "formats/storage/input_file.hpp"
#include "formats/storage/temporary_name.hpp"
#include "formats/zarr/copied_metadata.hpp"
#include "formats/zarr/side_files.hpp"
#include "formats/zarr/source.hpp"
#include "formats/zarr/zarr.hpp"
#include "formats/zip/store.hpp"

namespace nxa::zarr {
namespace {

/// For an array that is named as a path, such as "image.zarr/0": itself, if it is a level.
OmeLevels levels_around(const Store& array) try {
  const std::string address = array.address("");
  const std::filesystem::path path = array.price().is_remote()
                                         ? std::filesystem::path(address).parent_path()
                                         : std::filesystem::weakly_canonical(address);
  const std::shared_ptr<const Store> above = open_store_above(path);
  const std::optional<Node> node = above ? read_node(*above, "", std::nullopt) : std::nullopt;
  const auto* group = node ? std::get_if<GroupInfo>(&*node) : nullptr;
  if (group == nullptr) return {};
  const OmeLevels levels = ome_image(group->attributes).levels;
  const auto found = levels.find(path.filename());
  return found != levels.end() ? OmeLevels{{"", found->second}} : OmeLevels();
} catch (const std::exception&) {
  return {};  // What lies outside the input is not its fault.
}

class StoreReader final : public Reader {
 public:
  StoreReader(const InputFile& folder, const ReadOptions& options)
      : store_(folder.store(options.allow_external)),
        versions_(folder.versions()),
        void_dtype_(options.dtype),
        allow_external_(options.allow_external) {
    if (folder.is_remote()) use_server();
  }

  StoreReader(const std::shared_ptr<const zip::ArchiveStore>& archive, const ReadOptions& options)
      : store_(archive), archive_(archive.get()), void_dtype_(options.dtype) {}

  Contents list(const std::string& name) override {
    Listing listing;
    if (is_node_name(name) && store_->find(name).is_folder()) {
      if (!name.empty()) levels_from(parent_name(name));  // A group above may have to be refused.
      add(name, listing);
    }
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
    auto& array = std::get<ArrayNode>(*node);
    apply_conventions(array);
    ArrayInfo info = array.info;
    array.info.attributes.clear();  // They may be large, and many sources open at once.
    return OpenArray{std::move(info), open_source(store_, array)};
  }

  InputFolder folder(const std::string& name) override {
    return {side_files(*store_, name), [this](const std::string& key) {
              if (archive_ != nullptr) return archive_->extract(key);
              return open_external(InputFile(store_->address("")), key, allow_external_);
            }};
  }

  void verify_rest() override {
    if (archive_ != nullptr) archive_->verify();
  }

 private:
  struct Listing {
    Contents contents;
    AttributeShelf shelf;
    std::set<FileVersion::Identity> folders;  ///< Those entered, since symlinks may loop.
  };

  /// A folder is sent to a server piece by piece, so without its root's metadata it is not whole.
  void use_server() {
    versions_.reset();
    const std::shared_ptr<const Store> copied = with_copied_metadata(store_);
    if (copied) store_ = copied;
    asks_for_each_node_ = !copied;
    if (read_node(*store_, "", void_dtype_)) return;
    fail("{}: it is not a Zarr store, or an unfinished one: it has no {}, {} or {}", store_->name(),
         v3_key, v2_group_key, v2_array_key);
  }

  /// Has a server asked about the next few members at once, as the store remembers its answers.
  void ask_ahead(const std::string& group, std::span<const std::string> names) const {
    run_each(std::ssize(names), int(names.size()), [&](std::int64_t number) {
      const std::string member = join_names(group, names[number]);
      if (store_->find(member).is_folder()) std::ignore = read_node(*store_, member, void_dtype_);
    });
  }

  static std::size_t count(const Contents& contents) {
    return contents.groups.size() + contents.arrays.size() + contents.unsupported.size();
  }

  /// The OME levels of `group` and of the groups above it, by their full names.
  const OmeLevels& levels_from(const std::string& group) {
    if (const auto known = levels_.find(group); known != levels_.end()) return known->second;
    OmeLevels levels = group.empty() ? OmeLevels() : levels_from(parent_name(group));
    const std::optional<Node> node = read_node(*store_, group, void_dtype_, versions_.get());
    if (const auto* info = node ? std::get_if<GroupInfo>(&*node) : nullptr) {
      for (const auto& [level, axes] : ome_image(info->attributes).levels) {
        levels[join_names(group, level)] = axes;
      }
    }
    return levels_[group] = std::move(levels);
  }

  /// Nothing unless the array `name` is a level of an OME image.
  std::optional<std::vector<std::string>> ome_axes(const std::string& name) {
    if (name.empty() && archive_ != nullptr) return std::nullopt;
    const OmeLevels& levels =
        name.empty() ? levels_[""] = levels_around(*store_) : levels_from(parent_name(name));
    const auto found = levels.find(name);
    return found != levels.end() ? std::optional(found->second) : std::nullopt;
  }

  void apply_conventions(ArrayNode& array) {
    ArrayInfo& info = array.info;
    if (const auto axes = ome_axes(info.name)) {
      // Some writers name an image's axes for xarray, but its black pixels are not missing.
      if (std::ssize(*axes) == info.layout.rank()) info.axis_names = *axes;
    } else if (array.masks_fill) {
      set_attribute(info.attributes, {"_FillValue", *info.fill_value});
    }
    // One that marks what is missing must follow that attribute wherever it changes.
    const Attribute* mark = find_attribute(info.attributes, "_FillValue");
    if (mark != nullptr && info.fill_value && same_value(mark->value, *info.fill_value))
      info.fill_value.reset();
  }

  void add(const std::string& name, Listing& listing) {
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
      apply_conventions(*array);
      array->info.stored_bytes = stored_bytes(*store_, name);
      listing.shelf.shelve_large(array->info.attributes);
      contents.arrays.push_back(std::move(array->info));
    } else {
      contents.unsupported.push_back(std::get<Unsupported>(*node));
    }
  }

  void add_members(const std::string& group, Listing& listing) {
    const std::optional<FileVersion> folder = store_->find(group).version;
    if (folder && !listing.folders.insert(folder->identity()).second) {
      std::erase_if(listing.contents.groups, [&](const GroupInfo& in) { return in.name == group; });
      listing.contents.unsupported.push_back({group, "another name of a group that is listed"});
      return;
    }
    if (asks_for_each_node_ && !store_->can_list(group)) {
      fail(
          "{}: the server lists no folder, and the store has no consolidated metadata; name an "
          "array after a colon",
          label_of(store_->name(), group));
    }
    std::vector<std::string> names = store_->list(group);
    std::erase_if(names, is_bookkeeping);
    constexpr std::size_t at_once = 32;
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (asks_for_each_node_ && i % at_once == 0) {
        ask_ahead(group, std::span(names).subspan(i, std::min(at_once, names.size() - i)));
      }
      const std::string member = join_names(group, names[i]);
      if (store_->find(member).is_folder()) add(member, listing);
    }
  }

  std::shared_ptr<const Store> store_;
  const zip::ArchiveStore* archive_ = nullptr;  // The store, if it is one.
  std::shared_ptr<InputVersions> versions_;     // Null then, and on a server: both check their own.
  std::optional<Dtype> void_dtype_;
  std::map<std::string, OmeLevels> levels_;  // By group, as its metadata may be large.
  bool allow_external_ = false;
  bool asks_for_each_node_ = false;
};

}  // namespace

std::unique_ptr<Reader> open_reader(const std::shared_ptr<InputFile>& folder,
                                    const ReadOptions& options) {
  if (folder->is_folder()) return std::make_unique<StoreReader>(*folder, options);
  if (!zip::is_archive(*folder)) {
    fail("{}: it is a file, and a Zarr store is read by naming its folder or its zip archive",
         folder->name());
  }
  return std::make_unique<StoreReader>(std::make_shared<zip::ArchiveStore>(folder), options);
}

}  // namespace nxa::zarr
