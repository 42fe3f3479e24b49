// Making room for a new object in a file that is being written. No name leads into another file.
#pragma once

#include <string>
#include <vector>

#include "base/file.hpp"
#include "formats/format/format.hpp"
#include "formats/hdf5/attributes.hpp"

namespace nxa::hdf5 {

/// A file that is being written, and on what terms.
struct Target {
  const File& file;
  Id id;
  Flavour flavour{};
  bool overwrite = false;  ///< Whether what is in the file may be replaced.
  bool in_place = false;   ///< Whether a failure leaves the file as it then is.
  Warn warn;

  /// What starts the message of a failure.
  [[nodiscard]] std::string context(const std::string& name) const;

  [[nodiscard]] bool may_set(hid_t object, const std::string& attribute) const {
    return overwrite || H5Aexists(object, attribute.c_str()) <= 0;
  }
};

/// Properties of the class `kind` for a new file, group or dataset: without timestamps, so that
/// equal runs give equal bytes, and with the creation order that NetCDF needs to modify a file.
[[nodiscard]] Id creation_properties(hid_t kind);

/// Properties for a link with a UTF-8 name.
[[nodiscard]] Id link_creation();

/// Properties of the class `kind` under which no external link is followed.
[[nodiscard]] Id link_access(hid_t kind = H5P_LINK_ACCESS);

/// Opens the group, and makes it and those above it if they are missing.
[[nodiscard]] Id make_group(hid_t file, const std::string& path);

/// A name that is free, or holds a dataset that may be replaced.
class Destination {
 public:
  /// Makes the missing groups. Throws Obstacle if the name is taken and may not be overwritten, or
  /// is a group's, or that of a dimension which others use.
  Destination(const Target& target, const std::string& path);

  [[nodiscard]] hid_t group() const { return group_; }
  [[nodiscard]] const char* name() const { return name_.c_str(); }

  /// Unlinks what has the name, if anything still does.
  void vacate();

  /// Gives a dataset the scales of the one that it replaces, if it has the same shape.
  void pass_scales_to(hid_t dataset) const;

 private:
  void require_replaceable(bool overwrite);

  Id group_;
  std::string name_;
  bool taken_ = false;
  Id replaced_;  // Unless the name is only a link's.
  Dims replaced_shape_;
  std::vector<std::vector<Id>> replaced_scales_;  // For each axis.
};

}  // namespace nxa::hdf5
