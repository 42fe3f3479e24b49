// Datasets whose elements lie elsewhere: in files of raw data, or in other datasets.
#pragma once

#include <vector>

#include "formats/hdf5/object.hpp"
#include "formats/hdf5/virtual_reader.hpp"

namespace nxa::hdf5 {

struct OutsideData {
  /// The largest chunk of any virtual source, if one has chunks that it could be storing.
  Dims chunk;
  bool compressed = false;
  bool filtered = false;

  /// Those for a VirtualReader. None if the library is to read the dataset.
  std::vector<Mapping> mappings;
};

/// Examines all that the library would open to read `dataset`, and must come before it opens any,
/// which it does to tell a virtual dataset's shape. Left to itself it follows any path, and gives
/// zeros or the fill value for what it cannot read. Throws Obstacle for those cases.
[[nodiscard]] OutsideData examine_outside_data(const Object& dataset);

/// Decodes every chunk of a virtual dataset's sources, and throws Obstacle for a damaged one.
void find_damage_in_sources(const Object& dataset);

}  // namespace nxa::hdf5
