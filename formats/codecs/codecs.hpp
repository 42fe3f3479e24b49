// The steps from a chunk's elements to its stored bytes, and back. All are safe from many threads,
// each of which keeps its compressors' state. A decoder gives at most `most_bytes`, and throws
// Damage for damaged bytes; the message is the cause alone, without a file's name.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "formats/codecs/chunk_bytes.hpp"

namespace nxa {

/// Moves byte `j` of element `i` to `j * count + i`. Bytes past the last whole element stay last.
void shuffle(ChunkBytes& chunk, std::int64_t element_bytes);
void unshuffle(ChunkBytes& chunk, std::int64_t element_bytes);

/// Deflate in a zlib or a gzip wrapper, at a level from 0 to 12.
void zlib_encode(ChunkBytes& chunk, int level);
void zlib_decode(ChunkBytes& chunk, std::int64_t most_bytes);
void gzip_encode(ChunkBytes& chunk, int level);
void gzip_decode(ChunkBytes& chunk, std::int64_t most_bytes);

/// One frame, which states its size. The decoder takes several, with or without sizes or checksums.
void zstd_encode(ChunkBytes& chunk, int level, bool checksum = false);
void zstd_decode(ChunkBytes& chunk, std::int64_t most_bytes);

/// A frame for each of `parts` equal parts, into which the chunk's size divides.
void zstd_encode_parts(ChunkBytes& chunk, int level, std::int64_t parts);

/// numcodecs' framing: the decoded size in 32 little-endian bits, then one LZ4 block.
void lz4_decode(ChunkBytes& chunk, std::int64_t most_bytes);

/// The framing of HDF5's LZ4 filter: sizes in big-endian, and many blocks.
void lz4_blocks_decode(ChunkBytes& chunk, std::int64_t most_bytes);

/// LZF without a header.
void lzf_decode(ChunkBytes& chunk, std::int64_t most_bytes);

/// One Blosc 1 buffer, with any of its compressors and shuffles.
void blosc_decode(ChunkBytes& chunk, std::int64_t most_bytes);

/// One bzip2 stream, or several end to end.
void bzip2_decode(ChunkBytes& chunk, std::int64_t most_bytes);

/// A step of raw LZMA data, with liblzma's number and settings.
struct LzmaFilter {
  std::uint64_t id = 0;
  std::uint32_t literal_context_bits = 3;
  std::uint32_t literal_position_bits = 0;
  std::uint32_t position_bits = 2;
  std::uint32_t distance = 1;
  std::uint32_t start_offset = 0;
};

/// Without `filters`, an xz or an lzma container, which names its own.
void lzma_decode(ChunkBytes& chunk, std::span<const LzmaFilter> filters, std::int64_t most_bytes);

struct Bitshuffle {
  enum class Codec { none, lz4, zstd };

  std::int64_t element_bytes = 1;
  std::int64_t block_elements = 0;  ///< 0 for the default. A compressed chunk states its own.
  Codec codec = Codec::none;
};

/// The blocks of bit planes that the bitshuffle library writes.
void bitshuffle_decode(ChunkBytes& chunk, const Bitshuffle& settings, std::int64_t most_bytes);

/// Checks HDF5's Fletcher checksum at the chunk's end, and drops it.
void fletcher32_decode(ChunkBytes& chunk);

/// The same for the Castagnoli CRC.
void crc32c_decode(ChunkBytes& chunk);

// Parts of the above, for bytes that lie elsewhere.

[[nodiscard]] std::uint32_t crc32c(std::span<const std::byte> bytes);

/// The decoded size that the first frame states, or else `otherwise`.
[[nodiscard]] std::uint64_t zstd_stated_bytes(std::span<const std::byte> from,
                                              std::uint64_t otherwise);

/// `to` has room for as many bytes as `from` has.
void unshuffle(std::span<const std::byte> from, std::byte* to, std::int64_t element_bytes);

/// Each fills exactly `to`. The first takes deflate without a wrapper.
void inflate_block(std::span<const std::byte> from, std::span<std::byte> to);
void lz4_decode_block(std::span<const std::byte> from, std::span<std::byte> to);
void zstd_decode_block(std::span<const std::byte> from, std::span<std::byte> to);

}  // namespace nxa
