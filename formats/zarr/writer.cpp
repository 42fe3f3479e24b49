#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "formats/format/additions.hpp"
#include "formats/format/ome.hpp"
#include "formats/format/utf8.hpp"
#include "formats/storage/interruption.hpp"
#include "formats/zarr/attributes.hpp"
#include "formats/zarr/completion.hpp"
#include "formats/zarr/consolidated.hpp"
#include "formats/zarr/metadata.hpp"
#include "formats/zarr/new_metadata.hpp"
#include "formats/zarr/side_files.hpp"
#include "formats/zarr/sink.hpp"
#include "formats/zarr/zarr.hpp"

namespace nxa::zarr {
namespace {

bool zarr_python_has(Dtype dtype) {
  return dtype == Dtype::bit || dtype == Dtype::float16 ||
         (kind_of(dtype) == Kind::floating ? bits_of(dtype) >= 32 : !is_sub_byte(dtype));
}

/// Chunks, then attributes, then what makes each node one, and the root's last of all.
int turn_of(std::string_view key) {
  const std::string name = last_part(key);
  if (!is_metadata_file(name)) return 0;
  return name == v2_attributes_key ? 1 : name != key ? 2 : 3;
}

/// Writes the new and changed nodes beside the store, at their places in a tree like its own.
class StoreWriter final : public Writer {
 public:
  StoreWriter(const std::filesystem::path& path, const WriteOptions& options)
      : output_(path, options, {"a Zarr store", has_metadata, side_files, turn_of}),
        options_(options),
        recoder_(options.warn) {
    if (const auto above = consolidated_above(output_.address())) {
      fail(
          "{}: it lies in {}, whose consolidated metadata would be out of date; write to that "
          "store, with the name after a colon",
          output_.name(), *above);
    }
    if (options.zarr_format) version_ = Version(*options.zarr_format);
    if (!old_) return;
    const Version held = old_->open(std::string(v3_key)) ? Version::v3 : Version::v2;
    if (options.zarr_format && held != version_) {
      fail("{}: it is a store of version {}; leave {} out, or convert it first", output_.name(),
           int(held), Setting::zarr_format);
    }
    version_ = held;
  }

  Intake prepare(const Outline& outline, Losses& losses) override {
    for (const ArraySpec& spec : outline.arrays) check_tiling(spec);
    completion_ = Completion(outline, version_, losses);
    if (old_ && options_.overwrite) {
      for (const ArraySpec& spec : outline.arrays) check_old_image(spec, outline, losses);
    }
    return Writer::prepare(outline, losses);
  }

  bool add_group(const GroupInfo& group) override {
    check_name(group.name);
    make_group(group.name);
    if (group.attributes.empty()) return true;
    Attributes attributes = old_attributes(group.name);
    GroupInfo added = group;
    recoder_.recode(added.attributes, label_of(output_.name(), group.name));
    completion_.complete(added);
    const bool complete = merge_attributes(attributes, added.attributes, options_.overwrite);
    changes_[group.name] = group_metadata(attributes, version_);
    return complete;
  }

  void add_array(const ArraySpec& spec, const std::function<void(Sink&)>& fill) override {
    check_name(spec.name);
    if (!spec.name.empty()) make_group(parent_name(spec.name));
    if (const std::optional<Node> old = old_node(spec.name)) {
      if (std::holds_alternative<GroupInfo>(*old)) refuse(spec.name, "is a group");
      if (!options_.overwrite) refuse_existing_array(output_.name(), spec.name);
      output_.require_replaceable(spec.name);
    }
    const ArrayEncoding encoding = encoding_of(spec, version_, completion_.is_level(spec.name));
    // Attributes may be large, so the text is kept only for an old store's consolidated metadata.
    const MetadataFiles files = array_metadata(as_stored(spec), encoding);
    if (!changes_.emplace(spec.name, old_ ? files : MetadataFiles()).second) {
      refuse(spec.name, "is taken by a group or another array");
    }
    arrays_.insert(spec.name);
    if (!zarr_python_has(spec.dtype) && options_.warn && warned_.insert(spec.dtype).second) {
      options_.warn(
          fmt::format("{}: zarr-python needs an extension to read {}; a cast to {} suits "
                      "every reader",
                      output_.name(), spec.dtype,
                      kind_of(spec.dtype) == Kind::floating ? Dtype::float32 : Dtype::int8));
    }
    fill(*chunk_sink(output_, spec, encoding, recoder_));
    write_metadata(spec.name, files);
  }

  void commit() override {
    if (arrays_.empty()) make_group("");
    for (const auto& [name, files] : changes_) {
      if (!arrays_.contains(name)) write_metadata(name, files);
    }
    if (!old_) return output_.commit();
    if (changes_.empty()) return;

    // One swap must bring all the changes, so it is of the smallest folder that holds them.
    std::string top = changes_.begin()->first;
    for (const auto& [name, files] : changes_) {
      while (!is_within(name, top)) top = parent_name(top);
    }
    const bool is_old_group = !arrays_.contains(top) && old_node(top);
    const Uninterrupted step;
    Consolidated consolidated(*old_, version_, changes_);
    try {
      if (is_old_group) {
        output_.keep_rest(top, [&](const std::string& name) { return arrays_.contains(name); });
      }
      output_.commit(top);
    } catch (const Error&) {
      consolidated.restore({});
      throw;
    }
    consolidated.restore(changes_);
  }

 private:
  [[noreturn]] void refuse(const std::string& name, std::string_view state) const {
    fail("{}: it {}; choose another name", label_of(output_.name(), name), state);
  }

  void check_tiling(const ArraySpec& spec) const try {
    std::ignore = tiling_of(spec, version_);
  } catch (const Error&) {
    rethrow_in(label_of(output_.name(), spec.name));
  }

  void write_metadata(const std::string& node, const MetadataFiles& files) const {
    for (const auto& [key, text] : files) {
      output_.write(join_names(node, key), std::as_bytes(std::span(text)));
    }
  }

  [[nodiscard]] ArraySpec as_stored(ArraySpec spec) {
    completion_.complete(spec);
    const std::string label = label_of(output_.name(), spec.name);
    recoder_.recode(spec.attributes, label);
    for (std::string& name : spec.axis_names) recoder_.recode(name, label);
    return spec;
  }

  void check_name(const std::string& name) const {
    check_text_name(output_.name(), name);
    if (!is_node_name(name)) {
      fail("{}: nothing in a Zarr store can be named '{}'", output_.name(), printable(name));
    }
  }

  /// What the store that is added to has under `name`, whose parents have passed this already.
  [[nodiscard]] std::optional<Node> old_node(const std::string& name) const {
    if (!old_) return std::nullopt;
    const StoreItem item = old_->find(name);
    if (item.is_link) refuse(name, "is a symlink, which nxa does not write through");
    if (item.kind == StoreItem::Kind::absent) return std::nullopt;
    std::optional<Node> node = read_node(*old_, name, std::nullopt);
    if (!node && !(item.is_folder() && old_->list(name).empty())) {
      refuse(name, "is there, but is neither an array nor a group");
    }
    return node;
  }

  /// Those that stay true.
  [[nodiscard]] Attributes old_attributes(const std::string& group) const {
    const std::optional<Node> old = old_node(group);
    const auto* info = old ? std::get_if<GroupInfo>(&*old) : nullptr;
    Attributes attributes = info != nullptr ? info->attributes : Attributes();
    if (false_images_.contains(group)) remove_ome_image(attributes);
    return attributes;
  }

  const OmeLevels& ome_levels_of(const std::string& old_group) {
    const auto [levels, is_new] = old_levels_.try_emplace(old_group);
    if (is_new) levels->second = ome_image(old_attributes(old_group)).levels;
    return levels->second;
  }

  /// An array may replace a level of an OME image that the store has, and the outline does not.
  void check_old_image(const ArraySpec& spec, const Outline& outline, Losses& losses) {
    check_name(spec.name);
    if (spec.name.empty()) return;
    const std::string group = parent_name(spec.name);
    make_group(group);
    const std::optional<Node> old = old_node(spec.name);
    const auto* level = old ? std::get_if<ArrayNode>(&*old) : nullptr;
    if (level == nullptr || !ome_levels_of(group).contains(last_part(spec.name))) return;
    const auto describes_it = [&](const GroupSpec& given) {
      return given.group.name == group && !ome_image(given.group.attributes).levels.empty();
    };
    if (std::ranges::any_of(outline.groups, describes_it)) return;
    const std::vector<std::string>& axes = ome_levels_of(group).at(last_part(spec.name));
    if (spec.shape == level->info.layout.shape() &&
        (!has_axis_names(spec) || spec.axis_names == axes)) {
      return completion_.add_level(spec.name, axes);
    }
    losses.lose(false_ome_metadata(group, last_part(spec.name)));
    false_images_.insert(group);
    old_levels_[group].clear();
    changes_[group] = group_metadata(old_attributes(group), version_);
  }

  /// With the groups above it.
  void make_group(const std::string& name) {
    if (arrays_.contains(name)) refuse(name, "is an array, so it cannot hold others");
    if (!groups_.insert(name).second) return;
    if (!name.empty()) make_group(parent_name(name));
    const std::optional<Node> old = old_node(name);
    if (!old) {
      changes_[name] = group_metadata({}, version_);
    } else if (!std::holds_alternative<GroupInfo>(*old)) {
      refuse(name, "is an array, so it cannot hold others");
    }
  }

  OutputFolder output_;
  WriteOptions options_;
  Recoder recoder_;
  std::shared_ptr<const Store> old_ = output_.added_to();
  Version version_ = Version::v3;
  Completion completion_;
  Changes changes_;
  std::map<std::string, OmeLevels> old_levels_;
  std::set<std::string> false_images_;  // Old groups whose OME metadata goes.
  std::set<std::string> arrays_;
  std::set<std::string> groups_;  // Those known to be there, old or new.
  std::set<Dtype> warned_;
};

}  // namespace

std::unique_ptr<Writer> create_writer(const std::filesystem::path& path,
                                      const WriteOptions& options) {
  if (lower_case(path.extension().native()) == ".zip") {
    fail(
        "{}: nxa reads zipped Zarr stores, but does not write them; write a .zarr folder, and zip "
        "that",
        path.string());
  }
  return std::make_unique<StoreWriter>(path, options);
}

}  // namespace nxa::zarr
