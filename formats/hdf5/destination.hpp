// Making room for a new dataset in a file that is being written.
#pragma once

#include <string>
#include <vector>

#include "formats/hdf5/library.hpp"

namespace nxa::hdf5 {

/// Properties of the class `kind` for a new file, group or dataset: without timestamps, so that
/// equal runs give equal bytes, and with the creation order that NetCDF needs to modify a file.
[[nodiscard]] Id creation_properties(hid_t kind);

/// A name that is free for a dataset. It never leads into another file.
class Destination {
 public:
  /// Makes the missing groups, and unlinks a dataset of that name if `overwrite` allows it.
  /// Throws Obstacle if the name is a group's, or that of a dimension which others use.
  Destination(hid_t file, const std::string& name, bool overwrite);

  /// Makes the dataset. If it has the shape of the one that it replaces, it gets its dimensions.
  [[nodiscard]] Id create(hid_t type, const Dims& shape, hid_t properties) const;

 private:
  [[nodiscard]] bool exists(const std::string& name) const;
  void enter_group(const std::string& name);
  void unlink(bool overwrite);
  void detach_scales(hid_t dataset);

  Id link_access_;
  Id link_creation_;
  Id group_;
  std::string name_;
  Dims replaced_shape_;
  std::vector<std::vector<Id>> replaced_scales_;  // For each axis.
};

}  // namespace nxa::hdf5
