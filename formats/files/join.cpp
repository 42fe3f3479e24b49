// Joining the arrays, or the whole files, of many inputs.
#include <fmt/ranges.h>

#include <algorithm>

#include "base/brief_list.hpp"
#include "base/fail.hpp"
#include "engine/execute.hpp"
#include "formats/elements/joined_source.hpp"
#include "formats/files/joined_array.hpp"
#include "formats/files/variables.hpp"
#include "group/bundle.hpp"
#include "group/choice.hpp"
#include "group/each.hpp"
#include "nxa/io.hpp"
#include "nxa/ops.hpp"

namespace nxa {
namespace {

/// Keeps a few of the inputs open, and opens the others again as they were.
class InputPool {
 public:
  InputPool(std::vector<std::string> inputs, LoadOptions how, int threads)
      : inputs_(std::move(inputs)), how_(std::move(how)), threads_(threads) {
    for (std::string& input : inputs_) input = without_secrets(input);
    if (inputs_.empty()) fail("there is nothing to join");
    how_.unpack = how_.unpack && how_.raw;  // Each input's packing must be known.
  }

  /// Each input in turn, and then null.
  std::shared_ptr<const OpenInput> open_next(const Options& options) {
    if (versions_.size() == inputs_.size()) return nullptr;
    auto input =
        std::make_shared<const OpenInput>(inputs_[versions_.size()], how_, options, /*joins=*/true);
    versions_.push_back(input->versions());
    if (inputs_.size() <= most_open_members) open_.push_back(input);
    return input;
  }

  [[nodiscard]] std::shared_ptr<const OpenInput> reopen(std::size_t number) const {
    if (!open_.empty()) return open_[number];
    // It has had its warnings.
    auto input =
        std::make_shared<const OpenInput>(inputs_[number], how_, Options{.threads = threads_});
    versions_[number]->check_reopened(*input->versions());
    return input;
  }

 private:
  std::vector<std::string> inputs_;
  LoadOptions how_;
  int threads_;
  std::vector<std::shared_ptr<const InputVersions>> versions_;
  std::vector<std::shared_ptr<const OpenInput>> open_;  // All of them, or none.
};

class GroupJoin {
 public:
  GroupJoin(const Group& first, std::size_t count, Joining joining, Spool& spool)
      : first_(first), joined_(first, joining.choice), names_(data_names(first)) {
    if (!joining.stack && joining.axis.index() == 0) {
      for (const std::string& name : names_) {
        if (const std::string axis = unlimited_axis(first.variables.at(name)); !axis.empty())
          joining.axis = axis;
      }
    }
    if (!joining.stack && joining.axis.index() == 0) require_one_first_axis();
    const auto* axis = joining.stack ? nullptr : std::get_if<std::string>(&joining.axis);
    std::vector<std::string> axes;
    for (const std::string& name : names_) {
      const std::vector<std::string> own = first.variables.at(name).values().axis_names();
      axes.insert(axes.end(), own.begin(), own.end());
      const bool has_axis =
          axis != nullptr ? std::ranges::count(own, *axis) > 0 : joining.stack || !own.empty();
      if (has_axis && (joined_.is_chosen(name) || joined_.follows(name)))
        arrays_.try_emplace(name, count, joining, spool);
    }
    if (axis != nullptr && std::ranges::count(axes, *axis) == 0)
      ops::fail_without_axis(*axis, axes);
    for (const auto& [name, object] : first.carried) {
      const bool is_along = axis != nullptr && std::ranges::count(object.axis_names, *axis) > 0;
      if (is_along) fail_unreadable(first.label(name), object);
    }
  }

  void add(const OpenInput& input, const Group& group) {
    require_same_names(group);
    for (const auto& [name, variable] : group.variables) {
      if (const auto array = arrays_.find(name); array != arrays_.end()) {
        array->second.add(input, input.find(group.full_name(name)).value(), variable);
      } else if (&group != &first_ && joined_.group().variables.contains(name)) {
        require_equal(first_.variables.at(name), variable, group.label(name),
                      "it is not joined, and so comes once");
      }
    }
  }

  Group finish(const Reopen& open, const LoadOptions& how) && {
    std::set<std::string> along_axes;
    for (auto& [name, array] : arrays_) {
      const Variable whole = as_asked(std::move(array).finish(open), how);
      for (const auto& [coordinate, values] : whole.values().coordinates()) {
        if (values.rank() > 0) along_axes.insert(coordinate);
      }
      joined_.erase_members(name);
      joined_.add(name, whole);
    }
    // An array that comes once cannot keep a scalar coordinate in which the inputs differ.
    joined_.change_chosen([&](const std::string& /*name*/, Variable variable) {
      for (const auto& [name, values] : variable.values().coordinates()) {
        if (values.rank() == 0 && along_axes.contains(name))
          variable = with_coordinate(variable, name, std::nullopt);
      }
      return variable;
    });
    return std::move(joined_).settled();
  }

 private:
  /// A map beside a series would be joined along its latitudes.
  void require_one_first_axis() const {
    std::set<std::string> axes;
    for (const std::string& name : names_) {
      const std::vector<std::string> own = first_.variables.at(name).values().axis_names();
      if (joined_.is_chosen(name) && !own.empty() && !own[0].empty()) axes.insert(own[0]);
    }
    if (axes.size() < 2) return;
    fail(
        "{}: no axis is unlimited, and its arrays start with different ones ({}); name the axis "
        "for {}",
        first_.label(), fmt::join(axes, ", "), Setting::cat);
  }

  void require_same_names(const Group& group) const {
    const std::set<std::string> names = data_names(group);
    std::vector<std::string> lonely;
    std::ranges::set_symmetric_difference(names_, names, std::back_inserter(lonely));
    if (lonely.empty()) return;
    BriefList list;
    for (const std::string& name : lonely) list.add(fmt::format("'{}'", name));
    fail("{}: only one of it and {} has {}; leave that out with {}", group.label(), first_.label(),
         list.text(), Setting::exclude);
  }

  const Group& first_;
  Bundle joined_;
  std::set<std::string> names_;  // Of the data.
  std::map<std::string, JoinedArray> arrays_;
};

}  // namespace

Value join(const std::vector<std::string>& inputs, const Joining& joining, const LoadOptions& how,
           const Options& options) {
  const auto pool = std::make_shared<InputPool>(inputs, how, options.threads);
  const Reopen reopen = std::bind_front(&InputPool::reopen, pool);
  Spool spool(with_defaults(options));
  std::shared_ptr<const OpenInput> input = pool->open_next(options);
  const bool picks = !joining.selection.takes_all() || !joining.choice.takes_all();
  std::variant<OpenArray, Group> first =
      picks ? group_of(input, input->list()) : array_or_group(input);

  if (const auto* array = std::get_if<OpenArray>(&first)) {
    JoinedArray joined(inputs.size(), joining, spool);
    joined.add(*input, *array, variable_in(input, *array));
    while ((input = pool->open_next(options))) {
      const OpenArray next = open_data_array(input);
      joined.add(*input, next, variable_in(input, next));
    }
    return as_asked(std::move(joined).finish(reopen), how);
  }

  const Group group = subset(std::get<Group>(std::move(first)), joining.selection);
  GroupJoin joined(group, inputs.size(), joining, spool);
  joined.add(*input, group);
  while ((input = pool->open_next(options)))
    joined.add(*input, subset(group_of(input, input->list()), joining.selection));
  return std::move(joined).finish(reopen, how);
}

}  // namespace nxa
