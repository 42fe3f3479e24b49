#include <algorithm>
#include <atomic>

#include "kernels/copy.hpp"
#include "kernels/simd.hpp"
#include "kernels/unaligned.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pack.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nxa::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::uint64_t low_bits = 0x0101010101010101;

std::uint16_t reversed(std::uint16_t word) { return __builtin_bswap16(word); }
std::uint32_t reversed(std::uint32_t word) { return __builtin_bswap32(word); }
std::uint64_t reversed(std::uint64_t word) { return __builtin_bswap64(word); }

template <class Word>
void swap_each(std::byte* data, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    store_unaligned(reversed(load_unaligned<Word>(data, i)), data, i);
  }
}

void swap_words(std::byte* data, std::int64_t count, int width) {
  if (width == 2) swap_each<std::uint16_t>(data, count);
  if (width == 4) swap_each<std::uint32_t>(data, count);
  if (width == 8) swap_each<std::uint64_t>(data, count);
}

void pick_bits(const std::byte* HWY_RESTRICT packed, std::int64_t count, int shift, std::byte mask,
               std::byte* HWY_RESTRICT to) {
  const std::uint64_t masks = std::to_integer<std::uint64_t>(mask) * low_bits;
  for (std::int64_t i = 0; i < count / 8; ++i) {
    store_unaligned(load_unaligned<std::uint64_t>(packed, i) >> shift & masks, to, i);
  }
  for (std::int64_t i = count / 8 * 8; i < count; ++i) to[i] = packed[i] >> shift & mask;
}

// The four loops below take the number of packed bytes.

void unpack_nibbles(const std::byte* HWY_RESTRICT packed, std::int64_t bytes,
                    std::byte* HWY_RESTRICT to) {
  for (std::int64_t i = 0; i < bytes; ++i) {
    const auto pair = std::to_integer<std::uint16_t>(packed[i]);
    store_unaligned<std::uint16_t>((pair | pair << 4) & 0x0f0f, to, i);
  }
}

void pack_nibbles(const std::byte* HWY_RESTRICT from, std::int64_t bytes,
                  std::byte* HWY_RESTRICT packed) {
  for (std::int64_t i = 0; i < bytes; ++i) {
    const std::uint16_t pair = load_unaligned<std::uint16_t>(from, i) & 0x0f0f;
    packed[i] = static_cast<std::byte>(pair | pair >> 4);
  }
}

// Highway may touch this many bytes of a mask, however few its lanes.
constexpr std::int64_t mask_reach = 8;

void unpack_bits(const std::byte* packed, std::int64_t bytes, std::byte* to) {
  const hn::CappedTag<std::uint8_t, 64> d;
  const auto step = static_cast<std::int64_t>(hn::Lanes(d) / 8);
  std::int64_t i = 0;
  for (; step > 0 && i + mask_reach <= bytes; i += step) {
    const auto set = hn::LoadMaskBits(d, reinterpret_cast<const std::uint8_t*>(packed + i));
    hn::StoreU(hn::IfThenElseZero(set, hn::Set(d, 1)), d,
               reinterpret_cast<std::uint8_t*>(to + 8 * i));
  }
  for (; i < bytes; ++i) {
    // Byte k of `spread` keeps bit k, which the addition carries to the top of that byte.
    const std::uint64_t spread =
        std::to_integer<std::uint64_t>(packed[i]) * low_bits & 0x8040201008040201;
    store_unaligned((spread + 0x7f * low_bits) >> 7 & low_bits, to, i);
  }
}

void pack_bits(const std::byte* from, std::int64_t bytes, std::byte* packed) {
  const hn::CappedTag<std::uint8_t, 64> d;
  const auto step = static_cast<std::int64_t>(hn::Lanes(d) / 8);
  std::int64_t i = 0;
  for (; step > 0 && i + mask_reach <= bytes; i += step) {
    const auto elements = hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(from + 8 * i));
    hn::StoreMaskBits(d, hn::TestBit(elements, hn::Set(d, 1)),
                      reinterpret_cast<std::uint8_t*>(packed + i));
  }
  for (; i < bytes; ++i) {
    // The product gathers the low bit of byte k as bit k of the top byte.
    const std::uint64_t elements = load_unaligned<std::uint64_t>(from, i) & low_bits;
    packed[i] = static_cast<std::byte>(elements * 0x0102040810204080 >> 56);
  }
}

}  // namespace
}  // namespace nxa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nxa {
namespace {

/// Cuts a run of packed elements into whole bytes, and the parts of a byte on either side.
/// Calls `part(element, count, byte, shift)` and `whole(element, bytes, byte)`, in which `element`
/// counts from the run's start.
template <class Part, class Whole>
void split_at_bytes(std::int64_t first, std::int64_t count, int bits, Part part, Whole whole) {
  const int per_byte = 8 / bits;
  const std::int64_t head = std::min(count, (per_byte - first % per_byte) % per_byte);
  const std::int64_t bytes = (count - head) / per_byte;
  const std::int64_t tail = head + bytes * per_byte;
  if (head > 0) part(0, head, first / per_byte, first % per_byte * bits);
  if (bytes > 0) whole(head, bytes, (first + head) / per_byte);
  if (tail < count) part(tail, count - tail, (first + tail) / per_byte, 0);
}

std::atomic_ref<unsigned char> shared_byte(const std::byte& byte) {
  // Before C++26, atomic_ref cannot refer to a constant even to load it.
  return std::atomic_ref(reinterpret_cast<unsigned char&>(const_cast<std::byte&>(byte)));
}

}  // namespace

void swap_bytes(std::byte* data, std::int64_t count, int width) {
  NXA_SIMD_CHOOSE(swap_words)(data, count, width);
}

void unpack_elements(const std::byte* packed, std::int64_t first, std::int64_t count, int bits,
                     std::byte* to) {
  const auto part = [&](std::int64_t element, std::int64_t length, std::int64_t byte, int shift) {
    const unsigned codes = shared_byte(packed[byte]).load(std::memory_order_relaxed) >> shift;
    for (int i = 0; i < length; ++i) {
      to[element + i] = static_cast<std::byte>(codes >> (i * bits) & ((1U << bits) - 1));
    }
  };
  const auto whole = [&](std::int64_t element, std::int64_t bytes, std::int64_t byte) {
    const auto unpack = bits == 1 ? NXA_SIMD_CHOOSE(unpack_bits) : NXA_SIMD_CHOOSE(unpack_nibbles);
    unpack(packed + byte, bytes, to + element);
  };
  split_at_bytes(first, count, bits, part, whole);
}

void pick_from_bytes(const std::byte* packed, std::int64_t count, int shift, int bits,
                     std::byte* to) {
  NXA_SIMD_CHOOSE(pick_bits)(packed, count, shift, std::byte((1U << bits) - 1), to);
}

void pack_elements(const std::byte* from, std::int64_t first, std::int64_t count, int bits,
                   std::byte* packed) {
  const auto part = [&](std::int64_t element, std::int64_t length, std::int64_t byte, int shift) {
    unsigned codes = 0;
    for (int i = 0; i < length; ++i) {
      codes |= (std::to_integer<unsigned>(from[element + i]) & ((1U << bits) - 1)) << (i * bits);
    }
    const unsigned others = ~(((1U << (length * bits)) - 1) << shift);
    const auto target = shared_byte(packed[byte]);
    unsigned char old = target.load(std::memory_order_relaxed);
    while (!target.compare_exchange_weak(old, (old & others) | codes << shift,
                                         std::memory_order_relaxed)) {
    }
  };
  const auto whole = [&](std::int64_t element, std::int64_t bytes, std::int64_t byte) {
    const auto pack = bits == 1 ? NXA_SIMD_CHOOSE(pack_bits) : NXA_SIMD_CHOOSE(pack_nibbles);
    pack(from + element, bytes, packed + byte);
  };
  split_at_bytes(first, count, bits, part, whole);
}

}  // namespace nxa
#endif
