// Copying the chunks of joined datasets as they are stored.
#pragma once

#include "formats/hdf5/dataset.hpp"
#include "formats/hdf5/destination.hpp"

namespace nxa::hdf5 {

/// As in ArrayInfo: all that gives its stored chunks their meaning, or "" if they are better
/// written anew.
[[nodiscard]] std::string chunk_coding(const Dataset& dataset, const Field& field,
                                       const Dims& shape);

/// Whether the array has parts that are HDF5 datasets.
[[nodiscard]] bool has_copyable_parts(const ArraySpec& spec);

// These lock for themselves.

/// Gives a new dataset's creation properties the chunks and filters of the parts.
void take_storage(const Parts& parts, hid_t properties);

void copy_chunks(const Parts& parts, hid_t dataset, const std::string& context);

}  // namespace nxa::hdf5
