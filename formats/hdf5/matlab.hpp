// What MATLAB 7.3 means by its HDF5 objects.
#pragma once

#include <optional>

#include "formats/hdf5/library.hpp"
#include "nxa/dtype.hpp"

namespace nxa::hdf5 {

struct EmptyArray {
  Dtype dtype{};
  Dims shape;  ///< Reversed, like that of any other array.
};

/// MATLAB stores an empty array as the list of its extents. Nothing for any other dataset.
[[nodiscard]] std::optional<EmptyArray> matlab_empty_array(hid_t dataset, const Dims& stored_shape);

}  // namespace nxa::hdf5
