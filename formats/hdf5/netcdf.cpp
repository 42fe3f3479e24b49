#include "formats/hdf5/netcdf.hpp"

#include <algorithm>
#include <cstddef>
#include <span>

#include "array/axes.hpp"
#include "formats/hdf5/attributes.hpp"

namespace nxa::hdf5 {
namespace {

std::int64_t extent_of(hid_t dataset, int axis) {
  const Dims shape = shape_of(Id(H5Dget_space(dataset)));
  return axis >= 0 && axis < shape.size() ? shape[axis] : 0;
}

bool has_netcdf_mark(hid_t object) {
  return H5Aexists(object, "_Netcdf4Dimid") > 0 || H5Aexists(object, "_Netcdf4Coordinates") > 0;
}

}  // namespace

Id scale_use_type() {
  Id type(H5Tcreate(H5T_COMPOUND, sizeof(ScaleUse)));
  check(H5Tinsert(type, "dataset", offsetof(ScaleUse, dataset), H5T_STD_REF_OBJ));
  check(H5Tinsert(type, "dimension", offsetof(ScaleUse, dimension), H5T_NATIVE_INT));
  return type;
}

std::vector<ScaleUse> uses_of(hid_t scale) {
  if (H5Aexists(scale, "REFERENCE_LIST") <= 0) return {};
  const Id attribute(H5Aopen(scale, "REFERENCE_LIST", H5P_DEFAULT));
  std::vector<ScaleUse> uses(product(shape_of(Id(H5Aget_space(attribute)))));
  if (!uses.empty()) check(H5Aread(attribute, scale_use_type(), uses.data()));
  return uses;
}

bool is_scale(hid_t dataset) { return text_attribute(dataset, "CLASS") == "DIMENSION_SCALE"; }

bool has_scales(hid_t dataset) {
  return H5Aexists(dataset, "DIMENSION_LIST") > 0 || is_scale(dataset);
}

std::int64_t length_of(hid_t scale) {
  const std::vector<bool> unlimited = unlimited_axes(Id(H5Dget_space(scale)));
  if (unlimited.empty() || !unlimited[0]) return extent_of(scale, 0);
  std::int64_t length = is_placeholder(scale) ? 0 : extent_of(scale, 0);
  for (const ScaleUse& use : uses_of(scale)) {
    // A variable that was deleted without being detached leaves its entry behind.
    const hid_t variable = H5Rdereference2(scale, H5P_DEFAULT, H5R_OBJECT, &use.dataset);
    if (variable >= 0) length = std::max(length, extent_of(Id(variable), use.dimension));
  }
  return length;
}

bool is_placeholder(hid_t dataset) {
  return text_attribute(dataset, "NAME").starts_with(placeholder_mark) && is_scale(dataset);
}

bool is_netcdf(const Object& object) {
  return has_netcdf_mark(object.id) || H5Aexists(object.file->id(), "_NCProperties") > 0 ||
         H5Aexists(object.file->id(), "_nc3_strict") > 0;
}

void mark_as_netcdf(hid_t file) {
  if (H5Aexists(file, "_NCProperties") > 0) return;
  const std::string provenance =
      fmt::format("version=2,hdf5={}.{}.{}", H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE);
  write_attributes(file, {{"_NCProperties", provenance}}, Flavour::netcdf);
}

std::vector<Id> scales_of(hid_t dataset, int axis) {
  std::vector<Id> scales;
  if (H5Aexists(dataset, "DIMENSION_LIST") <= 0) return scales;
  const Id attribute(H5Aopen(dataset, "DIMENSION_LIST", H5P_DEFAULT));
  const Id type(H5Tvlen_create(H5T_STD_REF_OBJ));
  std::vector<hvl_t> axes(product(shape_of(Id(H5Aget_space(attribute)))));
  if (axis >= std::ssize(axes) || H5Aread(attribute, type, axes.data()) < 0) return scales;

  // References dangle in a dataset that was copied from another file.
  for (const hobj_ref_t& reference :
       std::span(static_cast<const hobj_ref_t*>(axes[axis].p), axes[axis].len)) {
    const hid_t scale = H5Rdereference2(dataset, H5P_DEFAULT, H5R_OBJECT, &reference);
    if (scale < 0) continue;
    if (Id id(scale); is_scale(id)) scales.push_back(std::move(id));
  }
  for (const hvl_t& references : axes) H5free_memory(references.p);
  return scales;
}

Dims UnlimitedDimensions::shape_of_variable(const Object& dataset, const Dims& stored) {
  const std::vector<bool> unlimited = unlimited_axes(Id(H5Dget_space(dataset.id)));
  Dims shape = stored;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (!unlimited[axis]) continue;
    const std::vector<Id> scales =
        axis == 0 && is_scale(dataset.id) ? std::vector{dataset.id} : scales_of(dataset.id, axis);
    if (scales.empty()) continue;
    const Object scale{dataset.file, scales.front()};
    if (!is_netcdf(scale) && !is_placeholder(scale.id)) continue;
    const auto [known, is_new] = lengths_.try_emplace(scale.identity());
    if (is_new) known->second = length_of(scale.id);
    shape[axis] = std::max(shape[axis], known->second);
  }
  return shape;
}

}  // namespace nxa::hdf5
