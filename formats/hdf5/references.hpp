// Copying values of any datatype between files, where references need new targets.
#pragma once

#include <map>
#include <string>

#include "formats/hdf5/object.hpp"

namespace nxa::hdf5 {

[[nodiscard]] bool has_references(hid_t type);

class ValueCopier {
 public:
  /// `paths` tells where the objects of other files are in `file`, and must outlive it.
  ValueCopier(hid_t file, const std::map<Object::Identity, std::string>& paths)
      : file_(file), paths_(paths) {}

  /// Both return false if a reference became null, because its object was not copied.
  bool copy_attribute(const Object& from, hid_t to, const std::string& name) const;
  [[nodiscard]] bool copy_elements(const Object& from, hid_t to) const;

 private:
  bool redirect(const Object& owner, hid_t type, std::byte* values, std::size_t count,
                std::size_t stride) const;
  bool redirect_one(const Object& owner, H5R_type_t kind, std::byte* reference) const;

  hid_t file_;
  const std::map<Object::Identity, std::string>& paths_;
};

}  // namespace nxa::hdf5
