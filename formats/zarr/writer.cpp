#include <set>
#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "formats/format/additions.hpp"
#include "formats/format/utf8.hpp"
#include "formats/storage/interruption.hpp"
#include "formats/zarr/consolidated.hpp"
#include "formats/zarr/encoding.hpp"
#include "formats/zarr/metadata.hpp"
#include "formats/zarr/zarr.hpp"

namespace nxa::zarr {
namespace {

bool zarr_python_has(Dtype dtype) {
  return dtype == Dtype::bit || dtype == Dtype::float16 ||
         (kind_of(dtype) == Kind::floating ? bits_of(dtype) >= 32 : !is_sub_byte(dtype));
}

/// Writes the new and changed nodes beside the store, at their places in a tree like its own.
class StoreWriter final : public Writer {
 public:
  StoreWriter(const std::filesystem::path& path, const WriteOptions& options)
      : output_(path, options, {"a Zarr store", has_metadata}),
        options_(options),
        recoder_(options.warn) {
    if (const auto above = consolidated_above(output_.address()); above && options.warn) {
      options.warn(
          fmt::format("{}: it lies in {}, whose consolidated metadata will be out of date; "
                      "write to that store, with the name after a colon",
                      output_.name(), *above));
    }
    if (old_ && !old_->open(std::string(v3_key))) {
      fail("{}: nxa does not add to a store of Zarr version 2; convert it to a new one first",
           output_.name());
    }
  }

  bool add_group(const GroupInfo& group) override {
    check_name(group.name);
    make_group(group.name);
    if (group.attributes.empty()) return true;
    const std::optional<Node> old = old_node(group.name);
    Attributes attributes = old ? std::get<GroupInfo>(*old).attributes : Attributes();
    Attributes added = group.attributes;
    recoder_.recode(added, label_of(output_.name(), group.name));
    const bool complete = merge_attributes(attributes, added, options_.overwrite);
    changes_[group.name] = group_metadata(attributes);
    return complete;
  }

  void add_array(const ArraySpec& spec, const std::function<void(Sink&)>& fill) override {
    check_name(spec.name);
    if (!spec.name.empty()) make_group(parent_name(spec.name));
    if (const std::optional<Node> old = old_node(spec.name)) {
      if (std::holds_alternative<GroupInfo>(*old)) refuse(spec.name, "is a group");
      if (!options_.overwrite) refuse_existing_array(output_.name(), spec.name);
    }
    // Attributes may be large, so the text is kept only for an old store's consolidated metadata.
    const std::string text = array_metadata(recoded(spec));
    if (!changes_.emplace(spec.name, old_ ? text : "").second) {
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
    fill(*chunk_sink(output_, spec));
    output_.write(join_names(spec.name, v3_key), std::as_bytes(std::span(text)));
  }

  void commit() override {
    if (arrays_.empty()) make_group("");
    for (const auto& [name, text] : changes_) {
      if (arrays_.contains(name)) continue;
      output_.write(join_names(name, v3_key), std::as_bytes(std::span(text)));
    }
    if (!old_) return output_.commit();
    if (changes_.empty()) return;

    // One swap must bring all the changes, so it is of the smallest folder that holds them.
    std::string top = changes_.begin()->first;
    for (const auto& [name, text] : changes_) {
      while (!is_within(name, top)) top = parent_name(top);
    }
    const bool is_old_group = !arrays_.contains(top) && old_node(top);
    const Uninterrupted step;
    Consolidated consolidated(*old_, changes_);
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

  [[nodiscard]] ArraySpec recoded(ArraySpec spec) {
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

  /// With the groups above it.
  void make_group(const std::string& name) {
    if (arrays_.contains(name)) refuse(name, "is an array, so it cannot hold others");
    if (!groups_.insert(name).second) return;
    if (!name.empty()) make_group(parent_name(name));
    const std::optional<Node> old = old_node(name);
    if (!old) {
      changes_[name] = group_metadata({});
    } else if (!std::holds_alternative<GroupInfo>(*old)) {
      refuse(name, "is an array, so it cannot hold others");
    }
  }

  OutputFolder output_;
  WriteOptions options_;
  Recoder recoder_;
  std::shared_ptr<const Store> old_ = output_.added_to();
  Changes changes_;
  std::set<std::string> arrays_;
  std::set<std::string> groups_;  // Those known to be there, old or new.
  std::set<Dtype> warned_;
};

}  // namespace

std::unique_ptr<Writer> create_writer(const std::filesystem::path& path,
                                      const WriteOptions& options) {
  return std::make_unique<StoreWriter>(path, options);
}

}  // namespace nxa::zarr
