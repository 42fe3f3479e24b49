#include "formats/files/draft.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "attributes/conventions.hpp"
#include "base/brief_list.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/files/stored_form.hpp"
#include "formats/files/variables.hpp"
#include "ops/state.hpp"

namespace nxa {
namespace {

/// The output's options come first, then an encoding that was asked for, then the stored one.
void choose_encoding(ArraySpec& spec, const Variable& variable, const Output::State& output,
                     bool is_alone) {
  const Format& format = *output.format;
  const std::optional<Dims>& chunks = output.how.chunks;
  // An array by itself gets the usual message for chunks of another rank.
  if (chunks && (is_alone || chunks->size() == spec.shape.size())) spec.chunks = chunks;
  spec.compression = output.compression;

  if (const ops::MeaningPtr& meaning = ops::meaning_of(variable)) {
    Encoding encoding = variable.encoding();
    if (spec.view) encoding.chunks.reset();
    if (!meaning->format.empty()) {
      spec.input_chunks = encoding.chunks;
      if (meaning->format == format.name) spec.input_compression = encoding.compression;
    } else {
      if (!spec.chunks && format.has_chunks) spec.chunks = encoding.chunks;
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
  for (const ops::Axis& axis : labels->axes) {
    spec.axis_names.push_back(axis.name);
    spec.unlimited.push_back(axis.unlimited);
  }
}

/// Adds all but its descent.
void add_array(FileDraft& draft, std::string name, const Variable& variable,
               const Output::State& output, bool is_alone) {
  const Format& format = *output.format;
  const StoredForm stored = stored_form(variable, output.how.keep_layout);
  ArraySpec& spec =
      draft.outline.arrays.emplace_back(ArraySpec{.dtype = graph::dtype_of(stored.elements),
                                                  .shape = graph::shape_of(stored.elements),
                                                  .view = stored.view});
  if (format.has_names) {
    spec.name = name.empty() ? "data" : std::move(name);
    output.check_name(spec.name);
  }
  if (format.has_attributes) spec.attributes = variable.attributes();
  describe_axes(spec, variable);
  choose_encoding(spec, variable, output, is_alone);
  draft.elements.push_back(stored.elements);
}

/// Gives the fill, missing and valid-range attributes the array's dtype, and warns of misfits.
void match_attributes(ArraySpec& spec, const Output::State& output, const Warn& warn) {
  for (const std::string& name : match_dtype(spec.attributes, spec.dtype)) {
    warn(compose("{}: {} cannot hold the value of the attribute {}; set another with {}",
                 label_of(output.label(), spec.name), spec.dtype, name, Setting::attributes));
  }
}

/// Axes are told by their names, and unnamed ones by being as they were read.
ops::AxisMap original_axes(const Expr& values, const ArrayInfo& original) {
  std::vector<std::string> names = original.axis_names;
  names.resize(original.layout.rank());
  const std::vector<ops::Axis> axes = ops::copy_of_labels(values).axes;
  ops::AxisMap found(axes.size());
  for (std::size_t k = 0; k < axes.size(); ++k) {
    const bool is_in_place = axes.size() == names.size() && axes[k].name == names[k];
    if (axes[k].name.empty() && (!is_in_place || axes[k].reindexed)) continue;
    const std::size_t axis =
        is_in_place ? k : std::ranges::find(names, axes[k].name) - names.begin();
    if (axis < names.size()) found[k] = int(axis);
  }
  return found;
}

const GroupInfo* find_group(const Contents& contents, const std::string& name) {
  const auto found = std::ranges::lower_bound(contents.groups, name, {}, &GroupInfo::name);
  return found != contents.groups.end() && found->name == name ? &*found : nullptr;
}

class GroupDrafter {
 public:
  GroupDrafter(const Group& group, const Output::State& output, Losses& losses, const Warn& warn)
      : group_(group),
        output_(output),
        losses_(losses),
        warn_(warn),
        listed_(dynamic_cast<const ListedInput*>(group.input.get())) {}

  FileDraft run() && {
    if (!output_.format->has_names) require_one_array();
    Original& original = draft_.outline.original;
    original.top = group_.name;
    original.new_top = output_.name.value_or(group_.name);
    draft_.outline.arrays.reserve(group_.variables.size());
    for (const auto& [name, variable] : group_.variables) add_variable(name, variable);
    require_chunks_applied();
    add_groups();
    for (const auto& [name, object] : group_.carried) {
      draft_.outline.carried.push_back({group_.full_name(name), object.reason, object.numeric});
    }
    if (listed_ != nullptr) add_original();
    return std::move(draft_);
  }

 private:
  void require_one_array() const {
    if (group_.variables.size() == 1) return;
    if (group_.variables.empty()) fail("{}: it holds no array that nxa can read", label());
    BriefList names;
    for (const auto& [name, variable] : group_.variables) {
      names.add(fmt::format("'{}'", group_.full_name(name)));
    }
    fail(
        "{}: it holds {}, but {} holds one array; choose one as PATH:NAME, or write another format",
        label(), names.text(), output_.format->name);
  }

  void require_chunks_applied() const {
    const std::optional<Dims>& chunks = output_.how.chunks;
    const auto has_rank = [&](const ArraySpec& spec) {
      return spec.shape.size() == chunks->size();
    };
    if (!chunks || std::ranges::any_of(draft_.outline.arrays, has_rank)) return;
    fail("{}: {} {} is for arrays of {} axes, and there is none", label(), Setting::chunks, *chunks,
         chunks->size());
  }

  [[nodiscard]] std::string label() const { return group_.input ? group_.label() : "the group"; }

  void add_variable(const std::string& name, const Variable& variable) {
    const std::string full_name = group_.full_name(name);
    // The first of the arrays that were appended to an npy file has no name.
    const bool needs_name = full_name.empty() && !group_.is_array();
    add_array(draft_, join_names(draft_.outline.original.new_top, needs_name ? "data" : name),
              variable, output_, group_.variables.size() == 1);
    draft_.labels.push_back(group_.label(name));
    if (!variable.attributes().empty() && !output_.format->has_attributes) {
      losses_.leave_out("the attributes", full_name);
    }

    ArraySpec& spec = draft_.outline.arrays.back();
    const ArrayInfo* info = original_of(full_name);
    if (info == nullptr) return match_attributes(spec, output_, warn_);

    const ListedInput::Entry& entry = listed_->entries[info - listed_->contents.arrays.data()];
    const bool unchanged = draft_.elements.back() == entry.elements;
    if (!unchanged || &variable.attributes() != entry.attributes.get()) {
      match_attributes(spec, output_, warn_);
    }
    if (!may_adopt()) return;
    spec.descent = std::make_shared<const Descent>(
        Descent{*info, unchanged, original_axes(variable, *info), &variable.values().state()});
  }

  [[nodiscard]] bool may_adopt() const {
    return output_.format->adopts && listed_->format() == output_.format->name &&
           group_.name == listed_->file->top();
  }

  /// Both lists are in name order.
  const ArrayInfo* original_of(const std::string& full_name) {
    if (listed_ == nullptr) return nullptr;
    const std::vector<ArrayInfo>& arrays = listed_->contents.arrays;
    while (passed_ < arrays.size() && arrays[passed_].name < full_name) ++passed_;
    return passed_ < arrays.size() && arrays[passed_].name == full_name ? &arrays[passed_]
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
    const auto add = [&](const std::string& name, const Attributes& attributes) {
      const std::string full_name = group_.full_name(name);
      const std::string new_name = join_names(draft_.outline.original.new_top, name);
      if (output_.format->has_names && !new_name.empty()) output_.check_name(new_name);
      draft_.outline.groups.push_back(
          {{new_name, attributes},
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
  const Output::State& output_;
  Losses& losses_;
  const Warn& warn_;
  const ListedInput* listed_;  // Null unless the group is from a file.
  std::size_t passed_ = 0;     // Of its arrays.
  FileDraft draft_;
};

}  // namespace

FileDraft draft_of(const Group& group, const Output::State& output, Losses& losses,
                   const Warn& warn) {
  return GroupDrafter(group, output, losses, warn).run();
}

FileDraft draft_of(const Variable& variable, const Output::State& output, const Warn& warn) {
  FileDraft draft{.labels = {""}};
  add_array(draft, output.name.value_or(variable.name()), variable, output, /*is_alone=*/true);
  ArraySpec& spec = draft.outline.arrays[0];
  if (output.format->has_bare_arrays && !output.name) spec.name.clear();
  match_attributes(spec, output, warn);
  return draft;
}

}  // namespace nxa
