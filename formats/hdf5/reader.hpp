// The names under which an HDF5 file's objects are read.
#pragma once

#include <optional>
#include <string>

#include "formats/format/format.hpp"
#include "formats/hdf5/object.hpp"

namespace nxa::hdf5 {

/// The root group of the file that `reader` has open; null if that is of another format.
[[nodiscard]] const Object* root_read_by(const Reader& reader);

/// A link's name as NetCDF shows it.
[[nodiscard]] std::string shown_name(std::string link);

/// The link that has the shown `name` in a group, or would have it.
[[nodiscard]] std::string link_name(hid_t group, const std::string& name);

}  // namespace nxa::hdf5
