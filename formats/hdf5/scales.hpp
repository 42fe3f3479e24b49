// The dimension scales of datasets, which are NetCDF's dimensions.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/hdf5/object.hpp"

namespace nxa::hdf5 {

struct Scale {
  Object::Identity identity{};
  std::string name;

  /// The group that holds it, if that is its user's or one above, as in NetCDF.
  std::optional<std::string> group;

  std::string path;  ///< Its full name; "" if it has none.
  std::int64_t length = 0;
  bool unlimited = false;
  bool placeholder = false;
  bool used = false;  ///< Whether any dataset is attached to it.
  std::optional<int> netcdf_id;
};

/// For each axis of a dataset, the scales that are attached to it.
using AxisScales = std::vector<std::vector<Scale>>;

/// Finds scales by their users. The library would search the whole file for each name.
class ScaleIndex {
 public:
  explicit ScaleIndex(Object root) : root_(std::move(root)) {}

  /// Those of the dataset `name`; nothing if it has none. A scale is that of its own first axis.
  [[nodiscard]] AxisScales of(const Object& dataset, const std::string& name);

  /// The scales that a group holds.
  [[nodiscard]] const std::vector<Scale>& in(const std::string& group);

 private:
  template <class Key>
  [[nodiscard]] std::optional<Scale> find_above(std::string name, Key Scale::* key,
                                                const Key& wanted);
  [[nodiscard]] Scale describe(const Object& scale, const std::string& user);

  Object root_;
  std::map<std::string, std::vector<Scale>> by_group_;
  std::map<Object::Identity, Scale> elsewhere_;  // In no group above their users.
};

/// The axes' labels, else the names of their scales; nothing if there are neither.
[[nodiscard]] std::vector<std::string> axis_names(hid_t dataset, const AxisScales& scales);

}  // namespace nxa::hdf5
