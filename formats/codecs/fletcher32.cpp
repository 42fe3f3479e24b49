#include <algorithm>

#include "formats/codecs/codecs.hpp"
#include "formats/codecs/framing.hpp"

namespace nxa {
namespace {

// The second sum grows with the square of this, and must fit 64 bits.
constexpr std::size_t bytes_between_folds = 1 << 20;

/// The sum with end-around carry, under which a multiple of 0xffff other than 0 is 0xffff.
std::uint64_t fold(std::uint64_t sum) { return sum == 0 ? 0 : (sum - 1) % 0xffff + 1; }

/// Over big-endian 16-bit words.
std::uint32_t fletcher32(std::span<const std::byte> bytes) {
  const auto byte = [&](std::size_t i) { return std::to_integer<std::uint64_t>(bytes[i]); };
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  const std::size_t even = bytes.size() / 2 * 2;
  for (std::size_t i = 0; i < even;) {
    for (const std::size_t end = std::min(even, i + bytes_between_folds); i < end; i += 2) {
      low += byte(i) << 8 | byte(i + 1);
      high += low;
    }
    low = fold(low);
    high = fold(high);
  }
  if (even < bytes.size()) {
    low += byte(even) << 8;
    high += low;
  }
  return fold(high) << 16 | fold(low);
}

}  // namespace

void fletcher32_decode(ChunkBytes& chunk) {
  const std::uint32_t stored = take_checksum(chunk, "fletcher32");
  const std::uint32_t sum = fletcher32(chunk.bytes());
  // HDF5 before 1.6.3 summed little-endian words, which swaps the bytes of each half.
  const std::uint32_t old_sum = (sum & 0x00ff00ff) << 8 | (sum >> 8 & 0x00ff00ff);
  if (stored != sum && stored != old_sum) fail_damaged("its fletcher32 checksum does not match");
}

}  // namespace nxa
