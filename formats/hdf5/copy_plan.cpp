#include "formats/hdf5/copy_plan.hpp"

#include <algorithm>
#include <deque>
#include <map>

#include "base/names.hpp"
#include "formats/hdf5/netcdf.hpp"
#include "formats/hdf5/reader.hpp"
#include "formats/hdf5/types.hpp"

namespace nxa::hdf5 {
namespace {

using Action = Step::Action;

/// Removes and returns what is named `name`, or lies below it.
template <class Item>
std::vector<const Item*> take_within(std::map<std::string, const Item*>& items,
                                     const std::string& name) {
  std::vector<const Item*> taken;
  if (auto own = items.extract(name)) taken.push_back(own.mapped());
  auto item = items.lower_bound(name + "/");
  for (; item != items.end() && is_within(item->first, name); item = items.erase(item)) {
    taken.push_back(item->second);
  }
  return taken;
}

bool lies_elsewhere(hid_t dataset) {
  const Id properties(H5Dget_create_plist(dataset));
  return H5Pget_layout(properties) == H5D_VIRTUAL || H5Pget_external_count(properties) > 0;
}

bool is_unchanged(const ArraySpec* array) { return array->descent->unchanged; }

bool wants_other_storage(const ArraySpec* array) {
  return !array->text && (array->chunks || array->compression);
}

/// The same for two names of one object unless their arrays have been changed in different ways.
const void* treatment_of(const Step& step) {
  return step.arrays.empty() ? nullptr : step.arrays[0]->descent->identity;
}

class CopyPlanner {
 public:
  CopyPlanner(const Outline& outline, Object root, Losses& losses)
      : original_(outline.original), root_(std::move(root)), losses_(losses) {
    for (const ArraySpec& array : outline.arrays) {
      if (array.descent) arrays_[array.descent->original.name] = &array;
    }
    for (const Unsupported& other : outline.carried) others_[other.name] = &other;
    for (const GroupSpec& group : outline.groups) {
      if (group.original != nullptr) groups_[group.original->name] = &group;
    }
  }

  std::optional<std::vector<Step>> run() {
    const std::string& top = original_.top;
    if (top.empty()) {
      add_object(root_, {.to = original_.output_name("")});
    } else {
      const std::optional<Object> group = follow_path(root_, parent_name(top));
      if (!group || !group->is_group()) return std::nullopt;
      add_link(*group, step_for(parent_name(top), link_name(group->id, split_path(top).back())));
    }
    // An object belongs under its hard link, so the other links wait until those are known.
    for (; !waiting_.empty(); waiting_.pop_front()) {
      add_link(follow_path(root_, parent_name(waiting_.front().from)).value(), waiting_.front());
    }
    for (const auto& [name, other] : others_) losses_.lose(*other);
    if (!arrays_.empty()) {
      throw Obstacle(fmt::format("'{}' is no object's name", arrays_.begin()->first));
    }
    return std::move(steps_);
  }

 private:
  [[nodiscard]] Step step_for(const std::string& group, const std::string& link) const {
    Step step{.name = join_names(group, shown_name(link)), .from = join_names(group, link)};
    step.to = original_.output_name(step.name);
    if (split_path(step.to).back() == shown_name(link)) {
      step.to = join_names(parent_name(step.to), link);
    }
    return step;
  }

  void add_link(const Object& group, Step step) {
    std::optional<Object> object;
    try {
      object = follow_link(group, split_path(step.from).back());
    } catch (const BrokenLink&) {
      step.action = Action::same_link;
      if (others_.erase(step.name) > 0) steps_.push_back(std::move(step));
      return;
    } catch (const Obstacle&) {
      if (arrays_.contains(step.name)) throw;
    }
    if (object) add_object(*object, std::move(step));
  }

  void add_object(const Object& object, Step step) {
    step.identity = object.identity();
    if (object.is_group()) {
      add_group(object, std::move(step));
    } else if (object.is_dataset()) {
      if (!is_placeholder(object.id)) add_dataset(object, std::move(step));
    } else if (!add_alias(step)) {
      add_step(std::move(step), Action::copy);
    }
  }

  void add_group(const Object& group, Step step) {
    const bool selected = groups_.contains(step.name);
    const bool loops = others_.contains(step.name) && !others_[step.name]->numeric;
    // A group's arrays may be treated differently under each of its names.
    if ((loops || (selected && original_.is_whole)) && add_alias(step)) {
      take_within(arrays_, step.name);
      take_within(others_, step.name);
      return;
    }
    if (!selected) return;
    step.group = groups_[step.name];
    add_step(step, Action::group);
    for (const Link& link : links_of(group.id)) {
      if (link.hard) {
        add_link(group, step_for(step.name, link.name));
      } else {
        waiting_.push_back(step_for(step.name, link.name));
      }
    }
  }

  void add_dataset(const Object& dataset, Step step) {
    step.arrays = take_within(arrays_, step.name);
    const std::vector<const Unsupported*> others = take_within(others_, step.name);
    if (step.arrays.empty() && others.empty()) return;

    const bool plain =
        step.arrays.size() == 1 && step.arrays[0]->descent->original.name == step.name;
    const bool whole = plain || (others.size() == 1 && others[0]->name == step.name) ||
                       step.arrays.size() + others.size() ==
                           fields_of(Id(H5Dget_type(dataset.id)), std::nullopt).size();
    const bool copied = whole && !lies_elsewhere(dataset.id) &&
                        std::ranges::all_of(step.arrays, is_unchanged) &&
                        !(plain && is_stored_anew(dataset, *step.arrays[0]));
    if (!copied) {
      for (const Unsupported* other : others) losses_.lose(*other);
    }
    if (!copied && !plain) return add_members(std::move(step));
    if (add_alias(step)) return;

    if (copied && std::ranges::any_of(step.arrays, wants_other_storage)) {
      losses_.leave_out("the change of chunks or compression", step.name);
    }
    step.has_scales = has_scales(dataset.id);
    step.has_filters = H5Pget_nfilters(Id(H5Dget_create_plist(dataset.id))) > 0;
    add_step(std::move(step), copied ? Action::copy : Action::rewrite);
  }

  [[nodiscard]] bool is_stored_anew(const Object& dataset, const ArraySpec& array) const {
    if (wants_other_storage(&array) || (original_.dtype && !array.text)) return true;
    const Attribute* fill = find_attribute(array.attributes, "_FillValue");
    const Attribute* old_fill = find_attribute(array.descent->original.attributes, "_FillValue");
    if (fill != nullptr && (old_fill == nullptr || !same_value(fill->value, old_fill->value))) {
      return true;
    }
    // What makes a NetCDF variable longer than its dataset may not be copied.
    const Dims stored = shape_of(Id(H5Dget_space(dataset.id)));
    return !std::equal(stored.begin(), stored.end(), array.shape.begin());
  }

  /// A compound whose members part ways becomes a group of them.
  void add_members(Step step) {
    const std::vector<const ArraySpec*> members = std::exchange(step.arrays, {});
    if (members.empty()) return;
    step.action = Action::group;
    if (groups_.contains(step.name)) step.group = groups_[step.name];
    steps_.push_back(std::move(step));
    for (const ArraySpec* member : members) {
      steps_.push_back({.action = Action::member, .arrays = {member}});
    }
  }

  /// Returns false unless the object has been made before, with the same treatment.
  bool add_alias(Step step) {
    const auto made = made_.find({step.identity, treatment_of(step)});
    if (made == made_.end()) return false;
    const std::optional<std::string> target = soft_link_target(root_, step.from);
    const auto leads_there = [&] {
      const std::string start = target->starts_with('/') ? "" : parent_name(step.to);
      return split_path(start + "/" + *target) == split_path(made->second);
    };
    const bool all_the_same =
        original_.is_whole && original_.top.empty() && original_.new_top.empty();
    const bool still_holds = target && (all_the_same || leads_there());
    step.action = still_holds ? Action::same_link : Action::hard_link;
    step.linked = made->second;
    step.arrays.clear();
    steps_.push_back(std::move(step));
    return true;
  }

  void add_step(Step step, Action action) {
    step.action = action;
    made_.try_emplace({step.identity, treatment_of(step)}, step.to);
    steps_.push_back(std::move(step));
  }

  const Original& original_;
  Object root_;
  Losses& losses_;

  // What is selected, and still without a step.
  std::map<std::string, const ArraySpec*> arrays_;
  std::map<std::string, const Unsupported*> others_;
  std::map<std::string, const GroupSpec*> groups_;

  /// The output's paths, by object and by treatment.
  std::map<std::pair<Object::Identity, const void*>, std::string> made_;
  std::deque<Step> waiting_;
  std::vector<Step> steps_;
};

}  // namespace

std::optional<std::vector<Step>> plan_copy(const Outline& outline, const Object& root,
                                           Losses& losses) {
  return CopyPlanner(outline, root, losses).run();
}

}  // namespace nxa::hdf5
