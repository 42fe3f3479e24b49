#include "formats/files/outgoing.hpp"

#include <algorithm>

#include "base/brief_list.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "group/packing.hpp"
#include "group/scaling.hpp"
#include "group/selection.hpp"
#include "group/settling.hpp"
#include "ops/state.hpp"

namespace nxa {
namespace {

Outgoing only_array(const Group& all, const Format& format) {
  const Group group = with_data_alone(all);
  const std::string label = group.input ? group.label() : "the group";
  if (group.variables.empty()) fail("{}: it holds no array that nxa can read", label);
  if (group.variables.size() == 1) {
    return {"", group.full_name(group.variables.begin()->first), group.variables.begin()->second};
  }
  BriefList names;
  for (const auto& [name, variable] : group.variables)
    names.add(fmt::format("'{}'", group.full_name(name)));
  fail("{}: it holds {}, but {} holds one array; choose one as PATH:NAME, or write another format",
       label, names.text(), format.name);
}

/// Between the names of a group's file and those of the output.
struct Naming {
  const Group& group;
  std::string new_top;

  [[nodiscard]] std::string of_member(const std::string& member) const {
    // The first of the arrays that were appended to an npy file has no name.
    const bool needs_name =
        member.empty() && (new_top.empty() || (group.name.empty() && !group.is_array()));
    return join_names(new_top, needs_name ? "data" : member);
  }

  [[nodiscard]] std::optional<std::string> in_input(const std::string& name) const {
    if (group.is_array() || !is_within(name, new_top)) return std::nullopt;
    return group.full_name(name_below(name, new_top));
  }

  /// A coordinate from outside the group goes where its user will see it.
  [[nodiscard]] std::string of_coordinate(const std::string& path, const std::string& user,
                                          const Existing& existing) const {
    const bool is_inside = !group.is_array() && is_within(path, group.name);
    if (is_inside && group.variables.contains(name_below(path, group.name)))
      return of_member(name_below(path, group.name));
    if (existing.find) {
      for (const std::string& place : places_of(last_part(path), user)) {
        if (existing.find(place)) return place;
      }
    }
    const std::string kept = is_inside ? of_member(name_below(path, group.name)) : path;
    const bool stays = (is_inside || new_top == group.name) && is_within(user, parent_name(kept));
    return stays ? kept
                 : join_names(group.is_array() || is_inside ? parent_name(user) : new_top,
                              last_part(path));
  }
};

void add_coordinates(std::vector<Outgoing>& arrays, const Naming& naming,
                     const Existing& existing) {
  Tenants tenants;
  for (const Outgoing& array : arrays) tenants.variables.emplace(array.name, array.variable);
  for (const auto& [name, object] : naming.group.carried)
    tenants.carried.emplace(naming.of_member(name), object);
  const auto place = [&](const std::string& path, const std::string& user) {
    return naming.of_coordinate(path, user, existing);
  };
  settle_coordinates(tenants, {.place = place, .existing = existing});

  std::set<std::string> coordinates;
  for (const std::string& name : naming.group.coordinate_names())
    coordinates.insert(naming.of_member(name));
  for (Outgoing& array : arrays) {
    array.variable = tenants.variables.extract(array.name).mapped();
    array.is_coordinate = coordinates.contains(array.name);
  }
  for (const auto& [name, variable] : tenants.variables) {
    arrays.push_back({name, naming.in_input(name), variable, /*is_coordinate=*/true});
  }
}

/// Weights would be multiplied by the scales of those that they replace.
void refuse_stale_scales(const std::vector<Outgoing>& arrays, const Existing& existing) {
  std::set<std::string_view> names;
  for (const Outgoing& array : arrays) names.insert(array.name);
  for (const Outgoing& array : arrays) {
    for (const std::string_view suffix : scale_suffixes) {
      const std::string scale = array.name + std::string(suffix);
      if (!may_be_scaled(array.variable.values().dtype()) || names.contains(scale) ||
          !existing.find(scale))
        continue;
      fail(
          "the file's '{}' would be taken for the scales of the new '{}'; write a wider dtype, or "
          "another name",
          scale, array.name);
    }
  }
}

/// Weights are decoded instead, where they could not be told from plain ones, or their blocks not
/// from the usual ones.
void add_scales(std::vector<Outgoing>& arrays, const Output::State& output, bool keeps_config) {
  const bool is_netcdf =
      output.format->is_netcdf != nullptr && output.format->is_netcdf(output.path);
  std::map<std::string, Outgoing> scales;
  for (Outgoing& array : arrays) {
    const ops::Scale* scale = scale_of(array.variable);
    if (scale == nullptr) continue;
    if (is_netcdf || (!keeps_config && needs_config(*scale, array.variable.values().shape()))) {
      array.variable = unpacked(array.variable);
      continue;
    }
    const std::string suffix(scale->suffix);
    scales.emplace(array.name + suffix, Outgoing{array.name + suffix, *array.input_name + suffix,
                                                 scale->factors, /*is_coordinate=*/true});
    array.variable = unpacked(
        ops::with_notes(numbers_of(array.variable), array.variable.values().state().notes));
  }
  for (const Outgoing& array : arrays) {
    if (scales.contains(array.name))
      fail("'{}' is the name of an array, and of another's scales", array.name);
  }
  for (const auto& [name, scale] : scales) arrays.push_back(scale);
}

}  // namespace

std::vector<Outgoing> outgoing_arrays(const Group& group, const Output::State& output,
                                      const Existing& existing) {
  const Format& format = *output.format;
  if (!format.has_names) {
    Outgoing array = only_array(group, format);
    // There is no place for its scales.
    if (scale_of(array.variable) != nullptr) array.variable = unpacked(array.variable);
    return {array};
  }

  const Naming naming{group, output.name.value_or(group.name)};
  std::vector<Outgoing> arrays;
  arrays.reserve(group.variables.size());
  for (const auto& [name, variable] : group.variables)
    arrays.push_back({naming.of_member(name), group.full_name(name), variable});

  const auto may_refer = [](const Outgoing& array) {
    return ops::labels_of(array.variable) || !ops::implied_of(array.variable).references.empty();
  };
  if (format.has_attributes && std::ranges::any_of(arrays, may_refer))
    add_coordinates(arrays, naming, existing);
  add_scales(arrays, output, /*keeps_config=*/output.is_model && !output.name);
  if (existing.find) refuse_stale_scales(arrays, existing);
  if (format.has_attributes) std::ranges::stable_partition(arrays, &Outgoing::is_coordinate);
  return arrays;
}

}  // namespace nxa
