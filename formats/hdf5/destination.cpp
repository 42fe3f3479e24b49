#include "formats/hdf5/destination.hpp"

#include <hdf5_hl.h>

#include "formats/hdf5/netcdf.hpp"
#include "formats/hdf5/object.hpp"

namespace nxa::hdf5 {
namespace {

herr_t refuse_external_link(const char*, const char*, const char*, const char*, unsigned*, hid_t,
                            void*) {
  return -1;
}

}  // namespace

Id creation_properties(hid_t kind) {
  constexpr unsigned in_order = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;
  Id properties(H5Pcreate(kind));
  check(H5Pset_obj_track_times(properties, false));
  check(H5Pset_attr_creation_order(properties, in_order));
  if (kind != H5P_DATASET_CREATE) check(H5Pset_link_creation_order(properties, in_order));
  return properties;
}

Destination::Destination(hid_t file, const std::string& name, bool overwrite)
    : link_access_(H5Pcreate(H5P_LINK_ACCESS)),
      link_creation_(H5Pcreate(H5P_LINK_CREATE)),
      group_(H5Gopen2(file, "/", H5P_DEFAULT)) {
  check(H5Pset_elink_cb(link_access_, refuse_external_link, nullptr));
  check(H5Pset_char_encoding(link_creation_, H5T_CSET_UTF8));

  std::vector<std::string> parts = split_path(name);
  if (parts.empty()) throw Obstacle("that is the root group; give the array a name");
  name_ = std::move(parts.back());
  parts.pop_back();
  for (const std::string& part : parts) enter_group(part);

  if (const std::string hidden = std::string(non_coordinate_prefix) + name_; exists(hidden)) {
    name_ = hidden;
  }
  if (exists(name_)) unlink(overwrite);
}

Id Destination::create(hid_t type, const Dims& shape, hid_t properties) const {
  Id dataset(H5Dcreate2(group_, name_.c_str(), type, make_space(shape), link_creation_, properties,
                        H5P_DEFAULT));
  if (shape != replaced_shape_) return dataset;
  for (unsigned axis = 0; axis < replaced_scales_.size(); ++axis) {
    for (const Id& scale : replaced_scales_[axis]) check(H5DSattach_scale(dataset, scale, axis));
  }
  return dataset;
}

bool Destination::exists(const std::string& name) const {
  return check(H5Lexists(group_, name.c_str(), link_access_)) > 0;
}

void Destination::enter_group(const std::string& name) {
  if (!exists(name)) {
    group_ = Id(H5Gcreate2(group_, name.c_str(), link_creation_,
                           creation_properties(H5P_GROUP_CREATE), H5P_DEFAULT));
    return;
  }
  const hid_t child = H5Oopen(group_, name.c_str(), link_access_);
  if (child >= 0) group_ = Id(child);
  if (child < 0 || H5Iget_type(child) != H5I_GROUP) {
    throw Obstacle(fmt::format("'{}' is not a group of this file", name));
  }
}

void Destination::unlink(bool overwrite) {
  H5L_info_t link{};
  check(H5Lget_info(group_, name_.c_str(), &link, link_access_));
  const hid_t found = H5Oopen(group_, name_.c_str(), link_access_);
  // A link that dangles or leaves the file may go, since nothing goes with it.
  const Id object = found >= 0 || link.type == H5L_TYPE_HARD ? Id(found) : Id();
  if (found >= 0 && H5Iget_type(object) != H5I_DATASET) {
    throw Obstacle(H5Iget_type(object) == H5I_GROUP
                       ? "it is a group, which an array never replaces; name an array in it"
                       : "it is a datatype, which an array never replaces");
  }
  if (!overwrite) throw Obstacle("it exists; pass -O to replace it");
  if (link.type == H5L_TYPE_HARD) detach_scales(object);
  check(H5Ldelete(group_, name_.c_str(), link_access_));
}

void Destination::detach_scales(hid_t dataset) {
  if (H5Aexists(dataset, "REFERENCE_LIST") > 0) {
    throw Obstacle("it is a dimension of other arrays, which would lose it; choose another name");
  }
  replaced_shape_ = shape_of(Id(H5Dget_space(dataset)));
  for (int axis = 0; axis < replaced_shape_.size(); ++axis) {
    replaced_scales_.push_back(scales_of(dataset, axis));
    for (const Id& scale : replaced_scales_.back()) check(H5DSdetach_scale(dataset, scale, axis));
  }
}

}  // namespace nxa::hdf5
