#include "formats/hdf5/scales.hpp"

#include <algorithm>

#include "base/names.hpp"
#include "formats/hdf5/attributes.hpp"
#include "formats/hdf5/netcdf.hpp"

namespace nxa::hdf5 {
namespace {

Scale scale_of(const Object& object, std::string name, std::optional<std::string> group) {
  Scale scale{object.identity(), std::move(name), std::move(group)};
  if (scale.group) scale.path = join_names(*scale.group, scale.name);
  scale.placeholder = is_placeholder(object.id);
  scale.used = H5Aexists(object.id, "REFERENCE_LIST") > 0;
  const Id space(H5Dget_space(object.id));
  if (!shape_of(space).empty()) {
    scale.unlimited = unlimited_axes(space)[0];
    scale.length = length_of(object.id);
  }
  if (const std::vector<int> ids = integers_attribute(object.id, "_Netcdf4Dimid"); !ids.empty()) {
    scale.netcdf_id = ids[0];
  }
  return scale;
}

}  // namespace

AxisScales ScaleIndex::of(const Object& dataset, const std::string& name) {
  if (!has_scales(dataset.id)) return {};
  AxisScales axes(shape_of(Id(H5Dget_space(dataset.id))).size());
  if (axes.empty()) return axes;

  if (is_scale(dataset.id)) {
    axes[0].push_back(describe(dataset, name));
    // A scale cannot have scales, so NetCDF numbers its other dimensions.
    const std::vector<int> ids = integers_attribute(dataset.id, "_Netcdf4Coordinates");
    for (std::size_t axis = 1; axis < std::min(axes.size(), ids.size()); ++axis) {
      const auto scale = find_above(name, &Scale::netcdf_id, std::optional(ids[axis]));
      if (scale) axes[axis].push_back(*scale);
    }
    return axes;
  }
  for (int axis = 0; axis < std::ssize(axes); ++axis) {
    for (Id& scale : scales_of(dataset.id, axis)) {
      axes[axis].push_back(describe({dataset.file, std::move(scale)}, name));
    }
  }
  return axes;
}

const std::vector<Scale>& ScaleIndex::in(const std::string& group) {
  const auto [entry, is_new] = by_group_.try_emplace(group);
  const std::optional<Object> object = is_new ? follow_path(root_, group) : std::nullopt;
  if (!object || !object->is_group()) return entry->second;
  for (const Link& link : links_of(object->id)) {
    const char* name = link.name.c_str();
    if (!link.hard || H5Aexists_by_name(object->id, name, "CLASS", H5P_DEFAULT) <= 0) continue;
    const std::optional<Object> child = follow_link(*object, link.name);
    if (child && child->is_dataset() && is_scale(child->id)) {
      entry->second.push_back(scale_of(*child, link.name, group));
    }
  }
  return entry->second;
}

template <class Key>
std::optional<Scale> ScaleIndex::find_above(std::string name, Key Scale::* key, const Key& wanted) {
  while (!name.empty()) {
    name = parent_name(name);
    const std::vector<Scale>& scales = in(name);
    if (const auto found = std::ranges::find(scales, wanted, key); found != scales.end()) {
      return *found;
    }
  }
  return std::nullopt;
}

Scale ScaleIndex::describe(const Object& scale, const std::string& user) {
  if (auto found = find_above(user, &Scale::identity, scale.identity())) return *std::move(found);
  auto known = elsewhere_.find(scale.identity());
  if (known == elsewhere_.end()) {
    Scale found =
        scale_of(scale, is_placeholder(scale.id) ? "" : text_attribute(scale.id, "NAME"), {});
    const auto get_path = [&](char* to, std::size_t size) {
      return H5Iget_name(scale.id, to, size);
    };
    if (scale.file == root_.file) found.path = clean_name(get_text(get_path));
    known = elsewhere_.emplace(found.identity, found).first;
  }
  return known->second;
}

std::vector<std::string> axis_names(hid_t dataset, const AxisScales& scales) {
  std::vector<std::string> names;
  if (std::optional<Attribute::Value> value = read_attribute(dataset, labels_attribute)) {
    auto* labels = std::get_if<std::vector<std::string>>(&*value);
    if (labels != nullptr) names = std::move(*labels);
    names.resize(shape_of(Id(H5Dget_space(dataset))).size());
  }
  names.resize(std::max(names.size(), scales.size()));
  for (std::size_t axis = 0; axis < scales.size(); ++axis) {
    if (names[axis].empty() && !scales[axis].empty()) names[axis] = scales[axis].front().name;
  }
  return names;
}

}  // namespace nxa::hdf5
