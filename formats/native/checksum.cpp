#include "formats/native/checksum.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "kernels/simd.hpp"

namespace nxa::native {

std::uint64_t checksum(Bytes bytes, std::uint64_t seed) {
  if (simd_target() >= SimdTarget::avx2) return checksum_avx2(bytes.data(), bytes.size(), seed);
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace nxa::native
