#include "formats/files/draft.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/brief_list.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "engine/node.hpp"
#include "formats/files/false_metadata.hpp"
#include "formats/files/outgoing.hpp"
#include "formats/files/stored_form.hpp"
#include "formats/files/variables.hpp"
#include "formats/tiff/stale.hpp"
#include "group/encoding.hpp"
#include "group/packing.hpp"
#include "ops/state.hpp"
#include "ops/text.hpp"

namespace nxa {
namespace {

/// The output's options come first, then an encoding that was asked for, then the stored one.
void choose_encoding(ArraySpec& spec, const Variable& variable, const Output::State& output,
                     bool is_alone) {
  const Format& format = *output.format;
  const std::optional<Dims>& chunks = output.how.chunks;
  // An array by itself gets the usual message for chunks of another rank.
  if (chunks && (is_alone || chunks->size() == spec.shape.size())) spec.chunks = chunks;
  if (std::optional<Dims> named = output.chunks_by_name(spec)) spec.chunks = std::move(named);
  spec.shards = output.shards_for(spec, is_alone);
  spec.compression = output.compression;

  if (const ops::MeaningPtr& meaning = ops::meaning_of(variable)) {
    Encoding encoding = variable.encoding();
    if (spec.view) encoding.chunks = encoding.shards = std::nullopt;
    if (!meaning->format.empty()) {
      spec.input_chunks = encoding.chunks;
      if (meaning->format == format.name) {
        spec.input_compression = encoding.compression;
        spec.has_input_form = meaning->encoded_shape == spec.shape;
        spec.input_shards = encoding.shards;
        spec.input_fill_value = encoding.fill_value;
      }
    } else {
      if (!spec.chunks && format.has_chunks) spec.chunks = encoding.chunks;
      if (!spec.shards && encoding.shards && spec.chunks == encoding.chunks) {
        spec.shards = output.fit_shards(*encoding.shards, spec.shape);
      }
      if (!spec.compression && !encoding.compression.empty() && !format.codecs.empty()) {
        spec.compression = parse_compression(encoding.compression);
      }
    }
  }
  if (spec.chunks) spec.chunks = output.fit_chunks(*spec.chunks, spec.shape);
  if (spec.compression) output.check_codec(spec.compression->codec);
}

void describe_axes(ArraySpec& spec, const Expr& values) {
  const ops::LabelsPtr& labels = ops::labels_of(values);
  if (!labels) return;
  spec.labels = labels;
  for (const ops::Axis& axis : labels->axes) {
    spec.axis_names.push_back(axis.name);
    spec.unlimited.push_back(axis.unlimited);
  }
  for (const ops::Coordinate& coordinate : labels->coordinates) {
    if (coordinate.role != ops::Coordinate::Role::axis || coordinate.is_scalar()) continue;
    spec.coordinates.resize(labels->axes.size());
    spec.coordinates[*coordinate.axes[0]].push_back(coordinate.path);
  }
}

/// Axes are told by their names, and unnamed ones by their places.
ops::AxisMap original_axes(const Expr& values, const std::string& name, const ArrayInfo& original) {
  std::vector<std::string> names = original.axis_names;
  names.resize(original.layout.rank());
  const std::vector<ops::Axis> axes = ops::copy_of_labels(values).axes;
  ops::AxisMap found(axes.size());
  for (std::size_t k = 0; k < axes.size(); ++k) {
    const bool is_in_place = axes.size() == names.size() && axes[k].name == names[k];
    const bool is_own = is_in_place && axes.size() == 1 && labels_own_axis(name, values);
    if ((axes[k].reindexed && !is_own) || (axes[k].name.empty() && !is_in_place)) continue;
    const std::size_t axis =
        is_in_place ? k : std::ranges::find(names, axes[k].name) - names.begin();
    if (axis < names.size() && (is_own || values.shape()[k] == original.layout.shape()[axis]))
      found[k] = int(axis);
  }
  return found;
}

std::shared_ptr<const Parts> parts_of(const NodePtr& elements) {
  const auto* source = dynamic_cast<const PartedSource*>(elements->source().get());
  return source != nullptr ? source->parts() : nullptr;
}

bool has_names_of(const Expr& values, const ArrayInfo& original) {
  std::vector<std::string> names = original.axis_names;
  names.resize(values.rank());
  return values.axis_names() == names;
}

const GroupInfo* find_group(const Contents& contents, const std::string& name) {
  const auto found = std::ranges::lower_bound(contents.groups, name, {}, &GroupInfo::name);
  return found != contents.groups.end() && found->name == name ? &*found : nullptr;
}

class GroupDrafter {
 public:
  GroupDrafter(const Group& group, bool is_result, const Output::State& output, Losses& losses)
      : group_(group),
        is_result_(is_result),
        output_(output),
        losses_(losses),
        listed_(dynamic_cast<const ListedInput*>(group.input.get())) {}

  FileDraft run(const Existing& existing) && {
    Original& original = draft_.outline.original;
    original.top = group_.name;
    original.new_top = output_.name.value_or(group_.name);

    const std::vector<Outgoing> arrays = outgoing_arrays(group_, output_, existing);
    is_alone_ = std::ranges::count(arrays, false, &Outgoing::is_coordinate) == 1;
    draft_.outline.arrays.reserve(arrays.size());
    for (const Outgoing& array : arrays) add_array(array);
    if (arrays.size() == 1 && stays_bare()) draft_.outline.arrays[0].name.clear();
    require_rank_of(output_.how.chunks, Setting::chunks);
    require_rank_of(output_.how.shards, Setting::shards);
    require_axes_of(output_.how.axis_chunks, Setting::chunks);
    require_axes_of(output_.how.axis_shards, Setting::shards);
    add_groups();
    for (const auto& [name, object] : group_.carried) {
      draft_.outline.carried.push_back({group_.full_name(name), object.reason, object.numeric});
    }
    if (listed_ != nullptr) add_original();
    return std::move(draft_);
  }

 private:
  void require_rank_of(const std::optional<Dims>& extents, Setting setting) const {
    const auto has_rank = [&](const ArraySpec& spec) {
      return spec.shape.size() == extents->size();
    };
    if (!extents || std::ranges::any_of(draft_.outline.arrays, has_rank)) return;
    fail("{}: {} {} is for arrays of {} axes, and there is none", label(), setting, *extents,
         extents->size());
  }

  void require_axes_of(const std::map<std::string, std::int64_t>& named, Setting setting) const {
    if (named.empty()) return;
    std::set<std::string> known;
    for (const ArraySpec& spec : draft_.outline.arrays) {
      if (!spec.view) known.insert(spec.axis_names.begin(), spec.axis_names.end());
    }
    known.erase("");
    for (const auto& [name, extent] : named) {
      if (known.contains(name)) continue;
      BriefList names(12);
      for (const std::string& each : known) names.add(each);
      fail("{}: {} names the axis '{}', but {}", output_.label(), setting, name,
           names.empty() ? "no axis has a name" : "there are only " + names.text());
    }
  }

  [[nodiscard]] std::string label() const { return group_.input ? group_.label() : "the group"; }

  void add_array(const Outgoing& array) {
    const Format& format = *output_.format;
    const ArrayInfo* info = original_of(array);
    const ListedInput::Entry* entry =
        info != nullptr ? &listed_->entries[info - listed_->contents.arrays.data()] : nullptr;
    const Variable variable =
        format.has_attributes ? as_stored(array, info, entry) : array.variable;
    const StoredForm stored = stored_form(variable, output_.how.keep_layout && !is_text(variable));
    ArraySpec& spec =
        draft_.outline.arrays.emplace_back(ArraySpec{.name = array.name,
                                                     .dtype = graph::dtype_of(stored.elements),
                                                     .shape = graph::shape_of(stored.elements),
                                                     .view = stored.view,
                                                     .is_coordinate = array.is_coordinate,
                                                     .source_name = array.variable.name()});
    draft_.elements.push_back(stored.elements);
    draft_.labels.push_back(label_of_array(array));

    if (const Text* text = ops::text_in(variable)) spec.text = *text;
    if (spec.text && !format.has_text) fail("{}: {} holds no text", output_.label(), format.name);
    if (format.has_names) output_.check_name(spec.name);
    add_attributes(spec, array, variable.attributes());
    describe_axes(spec, variable);
    choose_encoding(spec, variable, output_, is_alone_ && !array.is_coordinate);

    if (!spec.chunks && !spec.compression) spec.parts = parts_of(stored.elements);

    if (info == nullptr || !may_adopt()) return;
    const bool unchanged = stored.elements == entry->elements && has_names_of(variable, *info);
    spec.descent = std::make_shared<const Descent>(
        Descent{*info, unchanged, original_axes(variable, array.name, *info),
                &array.variable.values().state()});
  }

  void add_attributes(ArraySpec& spec, const Outgoing& array, const Attributes& attributes) {
    if (is_result_ && !output_.format->has_attributes) return;
    const std::string name = array.input_name.value_or(array.name);
    for (const std::string& what : ops::implied_of(array.variable).unread)
      losses_.leave_out(what, name);
    if (output_.format->has_attributes) {
      spec.attributes = attributes;
      tiff::remove_stale(spec.attributes, array.variable, name, losses_);
    } else if (!attributes.empty()) {
      losses_.leave_out("the attributes", name);
    }
  }

  [[nodiscard]] std::string label_of_array(const Outgoing& array) const {
    if (is_result_ && !array.is_coordinate) return "";
    const std::string& name = array.input_name ? *array.input_name : array.name;
    return group_.input ? group_.input->label(name) : name;
  }

  [[nodiscard]] Variable as_stored(const Outgoing& array, const ArrayInfo* info,
                                   const ListedInput::Entry* entry) const try {
    const Format& format = *output_.format;
    const bool is_netcdf = format.is_netcdf != nullptr && format.is_netcdf(output_.path);
    const bool is_copied =
        entry != nullptr && node_of(numbers_of(array.variable)) == entry->elements;
    const bool stays_netcdf =
        listed_ != nullptr && may_adopt() && group_.name.empty() && !output_.name;
    return encoded(
        array.variable,
        {.has_default_fill = is_netcdf || stays_netcdf,
         .has_netcdf_dtypes = is_netcdf && !(is_copied && info->is_netcdf),
         .is_as_read = is_copied && &array.variable.attributes() == entry->attributes.get()});
  } catch (const Error&) {
    rethrow_in(label_of(output_.label(), array.name));
  }

  [[nodiscard]] bool stays_bare() const {
    if (!output_.format->has_bare_arrays || output_.name) return false;
    return is_result_ || (group_.name.empty() && group_.is_array() && listed_ != nullptr &&
                          listed_->format() == output_.format->name);
  }

  [[nodiscard]] bool may_adopt() const {
    return output_.format->adopts && listed_->format() == output_.format->name &&
           group_.name == listed_->file->top();
  }

  /// One in a subgroup that was left out is written anew.
  [[nodiscard]] const ArrayInfo* original_of(const Outgoing& array) const {
    if (listed_ == nullptr || !array.input_name || !output_.format->has_attributes) return nullptr;
    const std::vector<ArrayInfo>& arrays = listed_->contents.arrays;
    const auto found = std::ranges::lower_bound(arrays, *array.input_name, {}, &ArrayInfo::name);
    if (found == arrays.end() || found->name != *array.input_name) return nullptr;
    const std::string subgroup = parent_name(name_below(found->name, group_.name));
    return subgroup.empty() || group_.subgroups.contains(subgroup) || !array.is_coordinate
               ? &*found
               : nullptr;
  }

  void add_groups() {
    std::set<std::string> filled{""};
    const auto add_parents = [&](const auto& members) {
      for (const auto& member : members) filled.insert(parent_name(member.first));
    };
    add_parents(group_.variables);
    add_parents(group_.subgroups);
    add_parents(group_.carried);
    const auto add = [&](const std::string& name, Attributes attributes) {
      if (listed_ != nullptr && output_.format->has_attributes) {
        attributes =
            without_false_metadata(std::move(attributes), name, group_, listed_->contents, losses_);
        if (!may_adopt()) demote_record_array(attributes, group_.full_name(name), losses_);
      }
      const std::string full_name = group_.full_name(name);
      const std::string new_name = join_names(draft_.outline.original.new_top, name);
      if (output_.format->has_names && !new_name.empty()) output_.check_name(new_name);
      draft_.outline.groups.push_back(
          {{new_name, std::move(attributes)},
           full_name,
           !filled.contains(name),
           listed_ != nullptr ? find_group(listed_->contents, full_name) : nullptr});
    };
    const bool is_one_object = group_.is_array() || group_.carried.contains("") ||
                               (group_.variables.contains("") && !group_.name.empty());
    if (!is_one_object) add("", group_.attributes);
    for (const auto& [name, attributes] : group_.subgroups) add(name, attributes);
  }

  void add_original() {
    const Contents& contents = listed_->contents;
    for (const Unsupported& attribute : contents.unread_attributes) {
      const std::string name = name_below(attribute.name, group_.name);
      if (name.empty() || group_.variables.contains(name) || group_.subgroups.contains(name)) {
        draft_.outline.unread_attributes.push_back(attribute);
      } else if (std::ranges::count(draft_.outline.arrays, attribute.name,
                                    &ArraySpec::source_name) > 0) {
        // Under another name the array is written anew, even in its own format.
        losses_.leave_out(fmt::format("the attribute {}", attribute.reason), attribute.name);
      }
    }
    if (!may_adopt()) return;
    const auto is_as_read = [&](const ArrayInfo& info) {
      const Expr::State* state = state_of(info.name);
      return state != nullptr && (info.same_as.empty() || state == state_of(info.same_as));
    };
    const auto has_group = [&](const GroupInfo& info) {
      return info.name == group_.name ||
             group_.subgroups.contains(name_below(info.name, group_.name));
    };
    draft_.outline.original.reader = &listed_->file->reader();
    draft_.outline.original.dtype = listed_->file->how().dtype;
    draft_.outline.original.is_whole = group_.carried.size() >= contents.unsupported.size() &&
                                       std::ranges::all_of(contents.groups, has_group) &&
                                       std::ranges::all_of(contents.arrays, is_as_read);
  }

  [[nodiscard]] const Expr::State* state_of(const std::string& full_name) const {
    const auto found = group_.variables.find(name_below(full_name, group_.name));
    return found == group_.variables.end() ? nullptr : &found->second.values().state();
  }

  const Group& group_;
  bool is_result_;  // Whether it is one variable, of which the output takes what it can hold.
  const Output::State& output_;
  Losses& losses_;
  const ListedInput* listed_;  // Null unless the group is from a file.
  bool is_alone_ = false;      // Whether just one array is data.
  FileDraft draft_;
};

}  // namespace

FileDraft draft_of(const Group& group, const Output::State& output, const Existing& existing,
                   Losses& losses) {
  return GroupDrafter(group, /*is_result=*/false, output, losses).run(existing);
}

FileDraft draft_of(const Variable& variable, const Output::State& output, const Existing& existing,
                   Losses& losses) {
  const Group group{.name = variable.name(), .variables = {{"", variable}}};
  return GroupDrafter(group, /*is_result=*/true, output, losses).run(existing);
}

}  // namespace nxa
