#include "formats/hdf5/dimensions.hpp"

#include <hdf5_hl.h>

#include <algorithm>
#include <set>

#include "base/names.hpp"
#include "formats/hdf5/destination.hpp"

namespace nxa::hdf5 {
namespace {

bool holds_coordinates(const ArraySpec& array) {
  return array.axis_names[0] == last_part(array.name);
}

/// One more than the highest number of a NetCDF dimension in the file.
int free_netcdf_id(hid_t file) {
  int next = 0;
  const auto visit = [](hid_t root, const char* name, const H5L_info_t* link, void* result) {
    if (link->type != H5L_TYPE_HARD) return 0;
    if (H5Aexists_by_name(root, name, "_Netcdf4Dimid", H5P_DEFAULT) <= 0) return 0;
    try {
      for (const int id :
           integers_attribute(Id(H5Oopen(root, name, H5P_DEFAULT)), "_Netcdf4Dimid")) {
        *static_cast<int*>(result) = std::max(*static_cast<int*>(result), id + 1);
      }
      return 0;
    } catch (const Error&) {
      return -1;
    }
  };
  check(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_NATIVE, visit, &next));
  return next;
}

Id make_placeholder(hid_t group, const std::string& name, const Dimension& dimension) {
  const Id properties = creation_properties(H5P_DATASET_CREATE);
  if (dimension.unlimited) check(H5Pset_chunk(properties, 1, Sizes({1}).data()));
  const Id space = make_space({dimension.length}, {dimension.unlimited});
  Id scale(H5Dcreate2(group, name.c_str(), H5T_IEEE_F32BE, space, link_creation(), properties,
                      H5P_DEFAULT));
  check(H5DSset_scale(scale, fmt::format("{}{:10}", placeholder_mark, dimension.length).c_str()));
  return scale;
}

}  // namespace

std::optional<bool> has_unlimited_scale(hid_t file, const ArraySpec& array, int axis) {
  for (std::string group = array.name; !group.empty();) {
    group = parent_name(group);
    const std::string path = "/" + join_names(group, array.axis_names[axis]);
    const hid_t found = H5Dopen2(file, path.c_str(), link_access(H5P_DATASET_ACCESS));
    if (found < 0) continue;
    const Id scale(found);
    const std::vector<bool> unlimited = unlimited_axes(Id(H5Dget_space(scale)));
    if (is_scale(scale) && !unlimited.empty() && length_of(scale) == array.shape[axis])
      return unlimited[0];
  }
  return std::nullopt;
}

Dimensions::Number Dimensions::add(const Dimension& dimension) {
  const auto [known, is_new] =
      numbers_.try_emplace({dimension.path, dimension.length}, entries_.size());
  if (is_new) entries_.push_back({dimension});
  Dimension& kept = entries_[known->second].dimension;
  kept.written = kept.written || dimension.written;
  kept.order = std::min(kept.order, dimension.order);
  return known->second;
}

bool Dimensions::has(const std::string& path) const {
  const auto found = numbers_.lower_bound({path, 0});
  return found != numbers_.end() && found->first.first == path;
}

std::vector<Dimensions::Number> Dimensions::of_axis(const ArraySpec& array, int axis,
                                                    bool needs_one) {
  const std::int64_t length = array.shape[axis];
  const bool unlimited = !array.unlimited.empty() && array.unlimited[axis];
  const std::string name = array.axis_names.empty() ? "" : array.axis_names[axis];
  std::vector<Number> numbers;
  for (const std::string& path :
       array.coordinates.empty() ? std::vector<std::string>() : array.coordinates[axis]) {
    const bool is_seen = last_part(path) == name && is_within(array.name, parent_name(path));
    if (flavour_ == Flavour::netcdf && !is_seen) continue;
    numbers.push_back(add({path, length, unlimited, /*written=*/true}));
  }
  if (!numbers.empty() || !needs_one) return numbers;

  const std::string own_group = parent_name(array.name);
  if (split_path(name) != std::vector{name}) {
    return {add({join_names(own_group, fmt::format("dim{}_{}", axis, length)), length, unlimited})};
  }
  for (std::string group = array.name; !group.empty();) {
    group = parent_name(group);
    if (const auto found = numbers_.find({join_names(group, name), length});
        found != numbers_.end())
      return {found->second};
  }
  return {add({join_names(own_group, name), length, unlimited})};
}

bool Dimensions::accepts(const std::string& dataset) const {
  return H5Aexists(open(dataset), "DIMENSION_LIST") <= 0;
}

void Dimensions::attach(std::string dataset, std::vector<std::vector<Number>> axes) {
  variables_.push_back({std::move(dataset), std::move(axes)});
}

void Dimensions::add_coordinates(std::span<const ArraySpec> arrays) {
  for (const ArraySpec& array : arrays) {
    if (holds_coordinates(array) && accepts(array.name))
      add({array.name, array.shape[0], false, /*written=*/true});
  }
}

void Dimensions::attach_by_name(std::span<const ArraySpec> arrays) {
  for (const ArraySpec& array : arrays) {
    if (!accepts(array.name)) continue;
    std::vector<std::vector<Number>> axes;
    axes.reserve(array.shape.size());
    for (int axis = 0; axis < array.shape.size(); ++axis)
      axes.push_back(of_axis(array, axis, /*needs_one=*/true));
    attach(array.name, std::move(axes));
  }
}

void Dimensions::hide_namesakes() {
  // Any other variable must leave a dimension's name to its placeholder.
  std::set<std::string> placeholders;
  for (const Entry& entry : entries_) {
    if (!entry.dimension.written) placeholders.insert(entry.dimension.path);
  }
  for (Variable& variable : variables_) {
    const auto is_own = [&](Number number) {
      return entries_[number].dimension.path == variable.path;
    };
    if (!placeholders.contains(variable.path) ||
        (!variable.axes.empty() && std::ranges::any_of(variable.axes[0], is_own)))
      continue;
    const std::string hidden = join_names(
        parent_name(variable.path), std::string(non_coordinate_prefix) + last_part(variable.path));
    check(
        H5Lmove(file_, variable.path.c_str(), file_, hidden.c_str(), link_creation(), H5P_DEFAULT));
    variable.path = hidden;
  }
}

void Dimensions::write() {
  if (entries_.empty()) return;
  hide_namesakes();
  std::vector<Entry*> in_order;
  in_order.reserve(entries_.size());
  for (Entry& entry : entries_) in_order.push_back(&entry);
  std::ranges::stable_sort(in_order, {}, [](const Entry* entry) { return entry->dimension.order; });

  int next_id = flavour_ == Flavour::netcdf ? free_netcdf_id(file_) : 0;
  for (Entry* entry : in_order) {
    const Id scale = scale_for(entry->dimension);
    check(H5Rcreate(&entry->reference, scale, ".", H5R_OBJECT, -1));
    if (flavour_ != Flavour::netcdf) continue;
    const std::vector<int> ids = integers_attribute(scale, "_Netcdf4Dimid");
    entry->netcdf_id = ids.empty() ? next_id++ : ids[0];
    write_value(scale, "_Netcdf4Dimid", H5T_NATIVE_INT, {}, &entry->netcdf_id);
  }

  for (const Variable& variable : variables_) write_variable(variable);
  for (const Entry& entry : entries_) {
    if (entry.uses.empty()) continue;
    const Id scale = open(entry.dimension.path);
    std::vector<ScaleUse> uses = uses_of(scale);
    uses.insert(uses.end(), entry.uses.begin(), entry.uses.end());
    write_value(scale, "REFERENCE_LIST", scale_use_type(), {std::ssize(uses)}, uses.data());
  }
}

Id Dimensions::open(const std::string& path) const {
  return Id(H5Oopen(file_, path.c_str(), H5P_DEFAULT));
}

Id Dimensions::scale_for(Dimension& dimension) const {
  if (dimension.written) {
    Id scale = open(dimension.path);
    if (!is_scale(scale)) check(H5DSset_scale(scale, last_part(dimension.path).c_str()));
    return scale;
  }
  const Id group = make_group(file_, parent_name(dimension.path));
  for (;; dimension.path += '_') {
    const std::string name = last_part(dimension.path);
    if (check(H5Lexists(group, name.c_str(), H5P_DEFAULT)) == 0) {
      return make_placeholder(group, name, dimension);
    }
    const hid_t found = H5Dopen2(group, name.c_str(), link_access(H5P_DATASET_ACCESS));
    if (found < 0) continue;
    if (Id scale(found); is_scale(scale) && length_of(scale) == dimension.length) return scale;
  }
}

void Dimensions::write_variable(const Variable& variable) {
  if (std::ranges::all_of(variable.axes, &std::vector<Number>::empty)) return;
  const Id dataset = open(variable.path);
  const Dims rank{std::ssize(variable.axes)};
  if (is_scale(dataset)) {
    if (flavour_ != Flavour::netcdf) return;
    std::vector<int> ids;
    ids.reserve(variable.axes.size());
    for (const auto& axis : variable.axes) ids.push_back(entries_[axis.at(0)].netcdf_id);
    write_value(dataset, "_Netcdf4Coordinates", H5T_NATIVE_INT, rank, ids.data());
    return;
  }

  hobj_ref_t own = 0;
  check(H5Rcreate(&own, dataset, ".", H5R_OBJECT, -1));
  std::vector<std::vector<hobj_ref_t>> references(variable.axes.size());
  std::vector<hvl_t> lists;
  for (int axis = 0; axis < rank[0]; ++axis) {
    for (const Number number : variable.axes[axis]) {
      references[axis].push_back(entries_[number].reference);
      entries_[number].uses.push_back({own, axis});
    }
    lists.push_back({references[axis].size(), references[axis].data()});
  }
  write_value(dataset, "DIMENSION_LIST", Id(H5Tvlen_create(H5T_STD_REF_OBJ)), rank, lists.data());
}

}  // namespace nxa::hdf5
