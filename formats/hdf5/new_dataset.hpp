#pragma once

#include <functional>
#include <string>
#include <vector>

#include "formats/hdf5/destination.hpp"

namespace nxa::hdf5 {

/// What a dataset takes over from one in another HDF5 file, beyond its ArraySpec.
struct Inheritance {
  Id type;  ///< If set, one with the dtype's bytes, such as an enum.
  std::function<void(hid_t dataset)> write_attributes;  ///< If set, in place of the spec's.
};

/// Empty for contiguous storage, which is all that HDF5 has for rank 0 and for no elements.
[[nodiscard]] Dims chunks_for(const ArraySpec& spec);

/// As Writer::add_array. Locks for itself, and must be called without the lock, which the threads
/// of `fill` need.
void write_dataset(const Target& target, const ArraySpec& spec, const Inheritance& inheritance,
                   const std::function<void(Sink&)>& fill);

}  // namespace nxa::hdf5
