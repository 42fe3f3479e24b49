// What a dataset stores, beside what it claims. A tiny file can claim vast chunks and elements.
#pragma once

#include "formats/hdf5/object.hpp"

namespace nxa::hdf5 {

/// Whether so many of the dataset's elements are too large to make room for on trust.
[[nodiscard]] bool is_large(hid_t dataset, std::int64_t elements);

/// Whether they are large, and more than all its stored bytes could decode to.
[[nodiscard]] bool exceeds_storage(const Object& dataset, std::int64_t elements);

[[nodiscard]] std::int64_t stored_chunks(hid_t dataset);

/// Whether nothing was written to it. False if its elements lie in other files or datasets.
[[nodiscard]] bool is_unwritten(const Object& dataset);

/// Whether the chunk at `start` was never written.
[[nodiscard]] bool lacks_chunk(hid_t dataset, const Dims& start);

}  // namespace nxa::hdf5
