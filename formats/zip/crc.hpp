// Zip's CRC-32, which threads can compute in pieces.
#pragma once

#include <libdeflate.h>
#include <zlib.h>

#include <cstddef>
#include <cstdint>
#include <span>

namespace nxa::zip {

/// Of `bytes`, following others whose CRC is `before`.
[[nodiscard]] inline std::uint32_t crc_of(std::span<const std::byte> bytes,
                                          std::uint32_t before = 0) {
  return bytes.empty() ? before : libdeflate_crc32(before, bytes.data(), bytes.size());
}

/// What a piece with `crc` gives to the CRC of a whole in which `bytes_after` follow it. That CRC
/// is the XOR of its pieces' shares.
[[nodiscard]] inline std::uint32_t crc_share(std::uint32_t crc, std::int64_t bytes_after) {
  return crc32_combine64(crc, 0, bytes_after);
}

}  // namespace nxa::zip
