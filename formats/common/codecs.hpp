// The steps from a chunk's elements to its stored bytes, and back. All are safe from many threads.
// A decoder throws Error for damaged bytes; the message is the cause alone, without a file's name.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "formats/common/chunk_bytes.hpp"

namespace nxa {

/// Moves byte `j` of element `i` to `j * count + i`. Bytes past the last whole element stay last.
void shuffle(ChunkBytes& chunk, std::int64_t element_bytes);
void unshuffle(ChunkBytes& chunk, std::int64_t element_bytes);

/// Deflate in a zlib wrapper, at a level from 0 to 12.
void zlib_encode(ChunkBytes& chunk, int level);
void zlib_decode(ChunkBytes& chunk, std::int64_t most_bytes);

/// Fletcher's checksum as HDF5 computes it, over big-endian 16-bit words.
[[nodiscard]] std::uint32_t fletcher32(std::span<const std::byte> bytes);

/// Checks the fletcher32 at the chunk's end, and drops it.
void fletcher32_decode(ChunkBytes& chunk);

}  // namespace nxa
