// How many bytes a chunk decodes to, behind the filters that only the library decodes. It does not
// look itself: past a short chunk's end, it takes what lies in memory for elements.
//
// `values` are the filter's parameters. Each throws Damage, with the cause alone, if the chunk is
// cut off, and gives nothing if it cannot tell.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "formats/codecs/chunk_bytes.hpp"

namespace nxa::hdf5 {

using FilterValues = std::span<const unsigned>;

[[nodiscard]] std::optional<std::int64_t> nbit_length(ChunkBytes& chunk, FilterValues values,
                                                      std::int64_t most_bytes);
[[nodiscard]] std::optional<std::int64_t> scale_offset_length(ChunkBytes& chunk,
                                                              FilterValues values,
                                                              std::int64_t most_bytes);
[[nodiscard]] std::optional<std::int64_t> szip_length(ChunkBytes& chunk, FilterValues values,
                                                      std::int64_t most_bytes);

}  // namespace nxa::hdf5
