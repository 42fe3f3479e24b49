#include "formats/hdf5/matlab.hpp"

#include <algorithm>
#include <map>

#include "formats/hdf5/attributes.hpp"

namespace nxa::hdf5 {
namespace {

/// That of a full array of the class. An empty cell or struct is as good as [].
Dtype dtype_of_class(const std::string& name) {
  const std::map<std::string_view, Dtype> dtypes{
      {"single", Dtype::float32}, {"logical", Dtype::uint8}, {"char", Dtype::uint16},
      {"int8", Dtype::int8},      {"uint8", Dtype::uint8},   {"int16", Dtype::int16},
      {"uint16", Dtype::uint16},  {"int32", Dtype::int32},   {"uint32", Dtype::uint32},
      {"int64", Dtype::int64},    {"uint64", Dtype::uint64}};
  const auto found = dtypes.find(name);
  return found != dtypes.end() ? found->second : Dtype::float64;
}

}  // namespace

std::optional<EmptyArray> matlab_empty_array(hid_t dataset, const Dims& stored_shape) {
  const std::int64_t rank = stored_shape.size() == 1 ? stored_shape[0] : 0;
  if (rank < 1 || rank > H5S_MAX_RANK || H5Aexists(dataset, "MATLAB_empty") <= 0 ||
      integers_attribute(dataset, "MATLAB_empty") != std::vector{1} ||
      H5Tget_class(Id(H5Dget_type(dataset))) != H5T_INTEGER) {
    return std::nullopt;
  }
  std::vector<hsize_t> extents(rank);
  check(H5Dread(dataset, H5T_NATIVE_HSIZE, H5S_ALL, H5S_ALL, H5P_DEFAULT, extents.data()));
  if (std::ranges::count(extents, 0) == 0) return std::nullopt;
  std::ranges::reverse(extents);
  return EmptyArray{dtype_of_class(text_attribute(dataset, "MATLAB_class")),
                    to_shape(extents.data(), int(rank))};
}

}  // namespace nxa::hdf5
