#pragma once

#include "formats/hdf5/destination.hpp"

namespace nxa::hdf5 {

/// As Writer::transcribe, for an input that is HDF5 too. Keeps datatypes, filters, unlimited axes,
/// links, references, dimension scales and the order of creation. Must be called without the lock.
[[nodiscard]] bool transcribe(Conversion& conversion, const Target& target);

}  // namespace nxa::hdf5
