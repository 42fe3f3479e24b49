// Compiled for AVX2, so it must use no inline function that other files share.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "formats/native/checksum.hpp"

namespace nxa::native {

std::uint64_t checksum_avx2(const void* data, std::size_t size, std::uint64_t seed) {
  return XXH3_64bits_withSeed(data, size, seed);
}

}  // namespace nxa::native
