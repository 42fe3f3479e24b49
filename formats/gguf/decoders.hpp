// From ggml's quantised blocks to float32, with the very bits that ggml's own code gives.
#pragma once

#include <cstddef>
#include <cstdint>

namespace nxa::gguf {

/// The most elements that one block holds.
inline constexpr int largest_block = 256;

enum class Scheme { q4_0, q4_1, q5_0, q5_1, q8_0, q2_k, q3_k, q4_k, q5_k, q6_k, mxfp4 };

/// Decodes `count` little-endian blocks, which lie `bytes` apart.
using Decoder = void (*)(const std::uint8_t* blocks, int bytes, std::int64_t count, float* to);

/// For the current SIMD target.
[[nodiscard]] Decoder decoder_of(Scheme scheme);

}  // namespace nxa::gguf
