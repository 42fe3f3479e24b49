#pragma once

#include <memory>
#include <string>

#include "formats/hdf5/dataset.hpp"

namespace nxa::hdf5 {

/// As field_source, for a dataset of any layout. Only stored bytes move under the library's lock,
/// where the filters are known; else the library decodes a piece at a time.
[[nodiscard]] std::shared_ptr<Source> chunk_source(const Dataset& dataset, const Field& field,
                                                   const Dims& shape, const std::string& name);

}  // namespace nxa::hdf5
