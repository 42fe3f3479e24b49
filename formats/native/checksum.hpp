#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace nxa::native {

using Bytes = std::span<const std::byte>;

/// XXH3, in 64 bits.
[[nodiscard]] std::uint64_t checksum(Bytes bytes, std::uint64_t seed = 0);

/// The same, for checksum() to choose where the CPU has AVX2.
[[nodiscard]] std::uint64_t checksum_avx2(const void* data, std::size_t size, std::uint64_t seed);

}  // namespace nxa::native
