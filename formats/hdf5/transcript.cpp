#include "formats/hdf5/transcript.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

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

class TranscriptPlanner {
 public:
  TranscriptPlanner(Conversion& conversion, Object root)
      : conversion_(conversion), request_(conversion.request()), root_(std::move(root)) {
    for (const Transfer& array : conversion.transfers()) arrays_[array.from.name] = &array;
    for (const Unsupported& other : conversion.contents().unsupported) others_[other.name] = &other;
    for (const GroupInfo& group : conversion.contents().groups) groups_.insert(group.name);
  }

  std::optional<std::vector<Step>> run() {
    const std::string top = conversion_.input().name.value_or("");
    if (top.empty()) {
      add_object(root_, {.to = conversion_.output_name("")});
    } else {
      const std::optional<Object> group = follow_path(root_, parent_name(top));
      if (!group || !group->is_group()) return std::nullopt;
      add_link(*group, step_for(parent_name(top), link_name(group->id, split_path(top).back())));
    }
    // An object belongs under its hard link, so the other links wait until those are known.
    for (; !waiting_.empty(); waiting_.pop_front()) {
      add_link(follow_path(root_, parent_name(waiting_.front().from)).value(), waiting_.front());
    }
    for (const auto& [name, other] : others_) conversion_.leave_out(*other);
    if (!arrays_.empty()) {
      throw Obstacle(fmt::format("'{}' is no object's name", arrays_.begin()->first));
    }
    return std::move(steps_);
  }

 private:
  [[nodiscard]] Step step_for(const std::string& group, const std::string& link) const {
    Step step{.name = join_names(group, shown_name(link)), .from = join_names(group, link)};
    step.to = conversion_.output_name(step.name);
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
      add_group(object, step);
    } else if (object.is_dataset()) {
      if (!is_placeholder(object.id)) add_dataset(object, std::move(step));
    } else if (!add_alias(step, /*chosen=*/false)) {
      add_step(std::move(step), Action::copy);
    }
  }

  void add_group(const Object& group, const Step& step) {
    const bool selected = groups_.contains(step.name);
    const bool loops = others_.contains(step.name) && !others_[step.name]->numeric;
    // Patterns may treat a group's arrays differently under each of its names.
    if ((loops || (selected && treats_all_alike())) && add_alias(step, /*chosen=*/false)) {
      take_within(arrays_, step.name);
      take_within(others_, step.name);
      return;
    }
    if (!selected) return;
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
    step.transfers = take_within(arrays_, step.name);
    const std::vector<const Unsupported*> others = take_within(others_, step.name);
    if (step.transfers.empty() && others.empty()) return;

    const bool plain = step.transfers.size() == 1 && step.transfers[0]->from.name == step.name;
    const bool whole = plain || (others.size() == 1 && others[0]->name == step.name) ||
                       step.transfers.size() + others.size() ==
                           fields_of(Id(H5Dget_type(dataset.id)), std::nullopt).size();
    const auto may_change = [&](const Unsupported* other) {
      return other->numeric && request_.pipeline &&
             request_.choice.takes(conversion_.input(), other->name);
    };
    const bool copied = whole && !lies_elsewhere(dataset.id) &&
                        std::ranges::none_of(step.transfers, &Transfer::computed) &&
                        std::ranges::none_of(others, may_change) &&
                        !(plain && is_stored_anew(dataset, *step.transfers[0]));
    if (!copied) {
      for (const Unsupported* other : others) conversion_.leave_out(*other);
    }
    if (!copied && !plain) return add_members(std::move(step));
    if (add_alias(step, std::ranges::any_of(step.transfers, &Transfer::chosen))) return;
    const auto wants_other_storage = [&](const Transfer* member) {
      return member->to.chunks || request_.compression;
    };
    if (copied && std::ranges::any_of(step.transfers, wants_other_storage)) {
      conversion_.leave_out("the change of chunks or compression", step.name);
    }
    step.has_scales = has_scales(dataset.id);
    add_step(std::move(step), copied ? Action::copy : Action::rewrite);
  }

  [[nodiscard]] bool is_stored_anew(const Object& dataset, const Transfer& transfer) const {
    if (transfer.to.chunks || request_.compression || conversion_.input().dtype) return true;
    if (transfer.chosen && find_attribute(request_.attributes, "_FillValue") != nullptr) {
      return true;
    }
    // What makes a NetCDF variable longer than its dataset may not be copied.
    const Dims stored = shape_of(Id(H5Dget_space(dataset.id)));
    return !std::equal(stored.begin(), stored.end(), transfer.from.layout.shape().begin());
  }

  /// A compound whose members part ways becomes a group of them.
  void add_members(Step step) {
    const std::vector<const Transfer*> members = std::exchange(step.transfers, {});
    if (members.empty()) return;
    step.action = Action::group;
    steps_.push_back(std::move(step));
    for (const Transfer* member : members) {
      steps_.push_back({.action = Action::member, .transfers = {member}});
    }
  }

  /// Returns false unless the object has been made before, with the same treatment.
  bool add_alias(Step step, bool chosen) {
    const auto made = made_.find({step.identity, chosen});
    if (made == made_.end()) return false;
    const std::optional<std::string> target = soft_link_target(root_, step.from);
    const auto leads_there = [&] {
      const std::string start = target->starts_with('/') ? "" : parent_name(step.to);
      return split_path(start + "/" + *target) == split_path(made->second);
    };
    const bool all_the_same =
        treats_all_alike() && !conversion_.input().name && conversion_.output_name("").empty();
    const bool still_holds = target && (all_the_same || leads_there());
    step.action = still_holds ? Action::same_link : Action::hard_link;
    step.linked = made->second;
    step.transfers.clear();
    steps_.push_back(std::move(step));
    return true;
  }

  void add_step(Step step, Action action) {
    step.action = action;
    const bool chosen = std::ranges::any_of(step.transfers, &Transfer::chosen);
    made_.try_emplace({step.identity, chosen}, step.to);
    steps_.push_back(std::move(step));
  }

  [[nodiscard]] bool treats_all_alike() const {
    return request_.selection.takes_all() && request_.choice.takes_all();
  }

  Conversion& conversion_;
  const ConvertOptions& request_;
  Object root_;

  // What is selected, and still without a step.
  std::map<std::string, const Transfer*> arrays_;
  std::map<std::string, const Unsupported*> others_;
  std::set<std::string> groups_;

  /// The output's paths, by object and by whether it was chosen for a change.
  std::map<std::pair<Object::Identity, bool>, std::string> made_;
  std::deque<Step> waiting_;
  std::vector<Step> steps_;
};

}  // namespace

std::optional<std::vector<Step>> make_transcript(Conversion& conversion, const Object& root) {
  return TranscriptPlanner(conversion, root).run();
}

}  // namespace nxa::hdf5
