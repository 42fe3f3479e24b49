#include <array>

#include "formats/codecs/codecs.hpp"
#include "formats/codecs/framing.hpp"
#include "kernels/simd.hpp"

namespace nxa {
namespace {

constexpr std::uint32_t reversed_polynomial = 0x82f63b78;

constexpr auto remainders = [] {
  std::array<std::uint32_t, 256> table{};
  for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
    std::uint32_t crc = byte;
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * reversed_polynomial;
    table[byte] = crc;
  }
  return table;
}();

#if defined(__x86_64__)
/// Leaves the bytes after the last whole word.
[[gnu::target("sse4.2")]] std::uint32_t add_words(std::uint64_t crc,
                                                  std::span<const std::byte>& bytes) {
  const std::int64_t words = std::ssize(bytes) / 8;
  for (std::int64_t i = 0; i < words; ++i) {
    crc = __builtin_ia32_crc32di(crc, load_unaligned<std::uint64_t>(bytes.data(), i));
  }
  bytes = bytes.subspan(words * 8);
  return crc;
}
#endif

}  // namespace

std::uint32_t crc32c(std::span<const std::byte> bytes) {
  std::uint32_t crc = ~0U;
#if defined(__x86_64__)
  if (simd_target() >= SimdTarget::avx2) crc = add_words(crc, bytes);
#endif
  for (const std::byte byte : bytes) {
    crc = crc >> 8 ^ remainders[(crc ^ std::to_integer<unsigned>(byte)) & 0xff];
  }
  return ~crc;
}

void crc32c_decode(ChunkBytes& chunk) {
  const std::uint32_t stored = take_checksum(chunk, "crc32c");
  if (stored != crc32c(chunk.bytes())) fail_damaged("its crc32c checksum does not match");
}

}  // namespace nxa
