#include <algorithm>
#include <cstring>

#include "formats/codecs/codecs.hpp"
#include "formats/codecs/framing.hpp"

namespace nxa {
namespace {

using Codec = Bitshuffle::Codec;

// A byte of a bit plane speaks for this many elements.
constexpr std::int64_t group = 8;

std::int64_t default_block_elements(std::int64_t element_bytes) {
  return std::max<std::int64_t>(8192 / element_bytes / group * group, 128);
}

/// Transposes each word as a matrix of 8 by 8 bits, by swapping ever larger squares of it.
template <class Words>
Words transpose_bits(Words words) {
  const auto swap = [&](int distance, std::uint64_t mask) {
    const Words differing = (words ^ words >> distance) & mask;
    words ^= differing ^ differing << distance;
  };
  swap(7, 0x00aa00aa00aa00aa);
  swap(14, 0x0000cccc0000cccc);
  swap(28, 0x00000000f0f0f0f0);
  return words;
}

/// From bit planes to elements, whose number is a multiple of `group`.
void gather_bits(std::span<const std::byte> planes, std::int64_t element_bytes, std::byte* to) {
  thread_local Scratch scratch;
  const std::int64_t size = std::ssize(planes);
  const std::int64_t count = size / element_bytes;
  std::byte* bytes = scratch.take(size + group);
  for (std::int64_t at = 0; at < size; at += count) {
    unshuffle(planes.subspan(at, count), bytes + at, group);
  }
  using Pair = std::uint64_t __attribute__((vector_size(16)));
  for (std::int64_t i = 0; i * std::int64_t{sizeof(Pair)} < size; ++i) {
    store_unaligned(transpose_bits(load_unaligned<Pair>(bytes, i)), bytes, i);
  }
  unshuffle({bytes, planes.size()}, to, element_bytes);
}

std::span<const std::byte> take_planes(FrameReader& from, Codec codec, std::int64_t size) {
  if (codec == Codec::none) return from.take(size);
  thread_local Scratch scratch;
  const std::span<std::byte> planes(scratch.take(size), size);
  const auto decode = codec == Codec::lz4 ? lz4_decode_block : zstd_decode_block;
  decode(from.take(from.take_big_endian(4)), planes);
  return planes;
}

}  // namespace

void bitshuffle_decode(ChunkBytes& chunk, const Bitshuffle& settings, std::int64_t most_bytes) {
  const std::int64_t width = settings.element_bytes;
  if (width < 1) fail_damaged("its bitshuffle elements have no size");
  const bool framed = settings.codec != Codec::none;
  FrameReader from(chunk.bytes());
  std::span<std::byte> to = next_stated(chunk, framed ? from.take_big_endian(8) : chunk.size(),
                                        most_bytes, highest_ratio::zstd);
  auto block = framed ? std::int64_t(from.take_big_endian(4)) / width : settings.block_elements;
  if (block == 0) block = default_block_elements(width);
  if (block % group != 0) fail_damaged("its bitshuffle blocks have {} elements", block);

  while (std::ssize(to) >= group * width) {
    const std::int64_t size = std::min(block, std::ssize(to) / width / group * group) * width;
    gather_bits(take_planes(from, settings.codec, size), width, to.data());
    to = to.subspan(size);
  }
  std::ranges::copy(from.take(to.size()), to.begin());
}

}  // namespace nxa
