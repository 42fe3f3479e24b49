#include "formats/hdf5/destination.hpp"

#include <hdf5_hl.h>

#include "base/names.hpp"
#include "base/text.hpp"
#include "formats/hdf5/netcdf.hpp"
#include "formats/hdf5/reader.hpp"

namespace nxa::hdf5 {
namespace {

herr_t refuse_external_link(const char*, const char*, const char*, const char*, unsigned*, hid_t,
                            void*) {
  return -1;
}

bool exists(hid_t group, const std::string& name) {
  return check(H5Lexists(group, name.c_str(), H5P_DEFAULT)) > 0;
}

}  // namespace

std::string Target::context(const std::string& name) const {
  return fmt::format("{}: cannot write '{}'", file.name(), name.empty() ? "/" : printable(name));
}

Id creation_properties(hid_t kind) {
  constexpr unsigned in_order = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;
  Id properties(H5Pcreate(kind));
  check(H5Pset_obj_track_times(properties, false));
  check(H5Pset_attr_creation_order(properties, in_order));
  if (kind != H5P_DATASET_CREATE) check(H5Pset_link_creation_order(properties, in_order));
  return properties;
}

Id link_creation() {
  Id properties(H5Pcreate(H5P_LINK_CREATE));
  check(H5Pset_char_encoding(properties, H5T_CSET_UTF8));
  return properties;
}

Id link_access(hid_t kind) {
  Id properties(H5Pcreate(kind));
  check(H5Pset_elink_cb(properties, refuse_external_link, nullptr));
  return properties;
}

Id make_group(hid_t file, const std::string& path) {
  check_no_nul(path);
  Id group(H5Gopen2(file, "/", H5P_DEFAULT));
  for (const std::string& name : split_path(path)) {
    if (!exists(group, name)) {
      group = Id(H5Gcreate2(group, name.c_str(), link_creation(),
                            creation_properties(H5P_GROUP_CREATE), H5P_DEFAULT));
      continue;
    }
    const hid_t child = H5Oopen(group, name.c_str(), link_access());
    if (child >= 0) group = Id(child);
    if (child < 0 || H5Iget_type(child) != H5I_GROUP) {
      throw Obstacle(fmt::format("'{}' is not a group of this file", name));
    }
  }
  return group;
}

Destination::Destination(const Target& target, const std::string& path)
    : group_(make_group(target.id, parent_name(path))), name_(last_part(path)) {
  if (name_.empty()) throw Obstacle("that is the root group; give the array a name");
  check_no_nul(name_);
  name_ = link_name(group_, name_);
  taken_ = exists(group_, name_);
  if (taken_) require_replaceable(target.overwrite);
}

void Destination::require_replaceable(bool overwrite) {
  H5L_info_t link{};
  check(H5Lget_info(group_, name(), &link, H5P_DEFAULT));
  const hid_t found = H5Oopen(group_, name(), link_access());
  // A link that dangles or leaves the file may go, since nothing goes with it.
  const Id object = found >= 0 || link.type == H5L_TYPE_HARD ? Id(found) : Id();
  if (found >= 0 && H5Iget_type(object) != H5I_DATASET) {
    throw Obstacle(H5Iget_type(object) == H5I_GROUP
                       ? "it is a group, which an array never replaces; name an array in it"
                       : "it is a datatype, which an array never replaces");
  }
  if (!overwrite) throw Obstacle(compose("it exists; give {} to replace it", Setting::overwrite));
  if (link.type != H5L_TYPE_HARD) return;
  if (H5Aexists(object, "REFERENCE_LIST") > 0) {
    throw Obstacle("it is a dimension of other arrays, which would lose it; choose another name");
  }
  replaced_ = object;
}

void Destination::vacate() {
  if (!std::exchange(taken_, false)) return;
  if (const Id dataset = std::move(replaced_); dataset >= 0) {
    replaced_shape_ = shape_of(Id(H5Dget_space(dataset)));
    for (int axis = 0; axis < replaced_shape_.size(); ++axis) {
      replaced_scales_.push_back(scales_of(dataset, axis));
      for (const Id& scale : replaced_scales_.back()) check(H5DSdetach_scale(dataset, scale, axis));
    }
  }
  check(H5Ldelete(group_, name(), H5P_DEFAULT));
}

void Destination::pass_scales_to(hid_t dataset) const {
  if (replaced_scales_.empty() || shape_of(Id(H5Dget_space(dataset))) != replaced_shape_) return;
  for (unsigned axis = 0; axis < replaced_scales_.size(); ++axis) {
    for (const Id& scale : replaced_scales_[axis]) check(H5DSattach_scale(dataset, scale, axis));
  }
}

}  // namespace nxa::hdf5
