// What NetCDF-4 means by its HDF5 objects.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "formats/hdf5/object.hpp"

namespace nxa::hdf5 {

/// Before the name of a variable that has a dimension's name without being its coordinates.
inline constexpr std::string_view non_coordinate_prefix = "_nc4_non_coord_";

/// Starts the NAME of a placeholder.
inline constexpr std::string_view placeholder_mark =
    "This is a netCDF dimension but not a netCDF variable.";

/// An entry of a scale's REFERENCE_LIST.
struct ScaleUse {
  hobj_ref_t dataset;
  std::int32_t dimension;
  std::int32_t padding = 0;
};

[[nodiscard]] Id scale_use_type();
[[nodiscard]] std::vector<ScaleUse> uses_of(hid_t scale);

[[nodiscard]] bool is_scale(hid_t dataset);

/// Whether any scale is attached to the dataset, or it is one.
[[nodiscard]] bool has_scales(hid_t dataset);

/// That of the scale, or if it is unlimited, of its longest user.
[[nodiscard]] std::int64_t length_of(hid_t scale);

/// Whether a dataset only stands for a dimension, and has no data.
[[nodiscard]] bool is_placeholder(hid_t dataset);

/// Whether NetCDF's library has left its mark on the object or on its file.
[[nodiscard]] bool is_netcdf(const Object& object);

/// Leaves that mark on a file, unless it has it.
void mark_as_netcdf(hid_t file);

/// The dimension scales that are attached to one axis of a dataset.
[[nodiscard]] std::vector<Id> scales_of(hid_t dataset, int axis);

/// The lengths of unlimited dimensions: each is that of the longest variable along it.
class UnlimitedDimensions {
 public:
  /// The shape that NetCDF gives a variable, which may be larger than what is `stored`.
  [[nodiscard]] Dims shape_of_variable(const Object& dataset, const Dims& stored);

 private:
  std::map<Object::Identity, std::int64_t> lengths_;
};

}  // namespace nxa::hdf5
