#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "formats/codecs/codecs.hpp"

namespace nxa {
namespace {

// Every x86-64 and aarch64 CPU interleaves two of these in one instruction, which is fast enough
// beside any compressor to need no dispatch.
using Vector = std::uint8_t __attribute__((vector_size(16)));
constexpr int lanes = sizeof(Vector);

/// Interleaves the first half of the bytes with the second, `rounds` times. Each round rotates the
/// bits of a byte's place left by one, so some number of them transposes any matrix that fits.
template <int rounds, std::size_t count>
[[gnu::always_inline]] inline std::array<Vector, count> riffle(
    const std::array<Vector, count>& in) {
  if constexpr (rounds == 0) {
    return in;
  } else {
    std::array<Vector, count> out;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < count / 2; ++i) {
      const Vector a = in[i];
      const Vector b = in[i + count / 2];
      out[2 * i] =
          __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
      out[2 * i + 1] = __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29,
                                               14, 30, 15, 31);
    }
    return riffle<rounds - 1>(out);
  }
}

enum class Direction { to_planes, to_elements };

/// Moves whole vectors of elements, and returns how many elements that was.
template <Direction direction, unsigned width>
std::int64_t move_vectors(const std::byte* from, std::byte* to, std::int64_t count) {
  constexpr bool to_planes = direction == Direction::to_planes;
  constexpr int rounds = std::countr_zero(to_planes && width > 1 ? unsigned{lanes} : width);
  std::int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    const auto place = [&](bool in_planes, std::int64_t vector) {
      return in_planes ? vector * count + i : i * width + vector * lanes;
    };
    std::array<Vector, width> vectors;
#pragma GCC unroll 16
    for (unsigned v = 0; v < width; ++v) {
      std::memcpy(&vectors[v], from + place(!to_planes, v), lanes);
    }
    vectors = riffle<rounds>(vectors);
#pragma GCC unroll 16
    for (unsigned v = 0; v < width; ++v) std::memcpy(to + place(to_planes, v), &vectors[v], lanes);
  }
  return i;
}

template <Direction direction>
void move_bytes(std::span<const std::byte> bytes, std::byte* to, std::int64_t width) {
  const std::int64_t count = std::ssize(bytes) / width;
  const std::byte* from = bytes.data();

  std::int64_t done = 0;
  if (width == 1) done = move_vectors<direction, 1>(from, to, count);
  if (width == 2) done = move_vectors<direction, 2>(from, to, count);
  if (width == 4) done = move_vectors<direction, 4>(from, to, count);
  if (width == 8) done = move_vectors<direction, 8>(from, to, count);
  if (width == 16) done = move_vectors<direction, 16>(from, to, count);
  for (std::int64_t plane = 0; plane < width; ++plane) {
    for (std::int64_t i = done; i < count; ++i) {
      if constexpr (direction == Direction::to_planes) {
        to[plane * count + i] = from[i * width + plane];
      } else {
        to[i * width + plane] = from[plane * count + i];
      }
    }
  }
  std::copy(from + count * width, from + bytes.size(), to + count * width);
}

template <Direction direction>
void move_bytes(ChunkBytes& chunk, std::int64_t width) {
  if (width <= 1 || width > chunk.size() / 2) return;
  const std::span<const std::byte> from = chunk.bytes();
  move_bytes<direction>(from, chunk.next(chunk.size()).data(), width);
}

}  // namespace

void shuffle(ChunkBytes& chunk, std::int64_t element_bytes) {
  move_bytes<Direction::to_planes>(chunk, element_bytes);
}

void unshuffle(ChunkBytes& chunk, std::int64_t element_bytes) {
  move_bytes<Direction::to_elements>(chunk, element_bytes);
}

void unshuffle(std::span<const std::byte> from, std::byte* to, std::int64_t element_bytes) {
  move_bytes<Direction::to_elements>(from, to, element_bytes);
}

}  // namespace nxa
