#include "formats/gguf/decoders.hpp"

#include <bit>
#include <cstring>

#include "kernels/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "formats/gguf/decoders.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nxa::gguf::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Every scheme has runs of this many elements that share a scale, and whose codes lie at the same
/// bits of neighbouring bytes.
constexpr int run = 16;

using Byte = std::uint8_t;
using Floats = hn::CappedTag<float, run>;
using Integers = hn::RebindToSigned<Floats>;
using Codes = hn::Vec<Integers>;

HWY_INLINE int lanes() { return static_cast<int>(hn::Lanes(Floats())); }
HWY_INLINE Codes all(int value) { return hn::Set(Integers(), value); }

HWY_INLINE float half_at(const Byte* at) {
  const std::uint32_t magnitude = at[0] | (at[1] & 0x7fU) << 8;
  const std::uint32_t bias = magnitude >= 0x7c00 ? 255 - 31 : 127 - 15;
  const std::uint32_t bits = magnitude < 0x400
                                 ? std::bit_cast<std::uint32_t>(float(magnitude) * 0x1p-24F)
                                 : (magnitude << 13) + (bias << 23);
  return std::bit_cast<float>(bits | (at[1] & 0x80U) << 24);
}

/// Of each byte, `width` bits from bit `first` on.
HWY_INLINE Codes field(const Byte* bytes, int first, int width) {
  const Codes whole = hn::PromoteTo(Integers(), hn::LoadU(hn::Rebind<Byte, Floats>(), bytes));
  return hn::And(hn::ShiftRightSame(whole, first), all((1 << width) - 1));
}

/// The low halves of 16 bytes are the elements 0 to 15, and the high halves the next.
HWY_INLINE Codes nibbles(const Byte* bytes, int element) {
  return field(bytes + element % run, element / run * 4, 4);
}

HWY_INLINE void put(Codes codes, float scale, float* to) {
  hn::StoreU(hn::Mul(hn::Set(Floats(), scale), hn::ConvertTo(Floats(), codes)), Floats(), to);
}

HWY_INLINE void put(Codes codes, float scale, float offset, float* to) {
  const auto scaled = hn::Mul(hn::Set(Floats(), scale), hn::ConvertTo(Floats(), codes));
  hn::StoreU(hn::Add(scaled, hn::Set(Floats(), offset)), Floats(), to);
}

/// Q4_0 to Q5_1: a scale, perhaps an offset, perhaps a word of fifth bits, and the nibbles.
template <int bits, bool has_offset>
HWY_INLINE void decode_small(const Byte* block, float* to) {
  const float scale = half_at(block);
  const float offset = has_offset ? half_at(block + 2) : 0;
  const Byte* high = block + (has_offset ? 4 : 2);
  const Byte* low = high + (bits == 5 ? 4 : 0);
  std::int32_t fifths = 0;
  std::memcpy(&fifths, high, sizeof fifths);
  HWY_UNROLL(4)
  for (int i = 0; i < 32; i += lanes()) {
    Codes codes = nibbles(low, i);
    if constexpr (bits == 5) {
      const Codes fifth = hn::And(hn::Shr(all(fifths >> i), hn::Iota(Integers(), 0)), all(1));
      codes = hn::Or(codes, hn::ShiftLeft<4>(fifth));
    }
    if constexpr (has_offset) {
      put(codes, scale, offset, to + i);
    } else {
      put(hn::Sub(codes, all(1 << (bits - 1))), scale, to + i);
    }
  }
}

HWY_INLINE void decode_q8_0(const Byte* block, float* to) {
  const float scale = half_at(block);
  const auto* codes = reinterpret_cast<const std::int8_t*>(block + 2);
  HWY_UNROLL(4)
  for (int i = 0; i < 32; i += lanes()) {
    const auto narrow = hn::LoadU(hn::Rebind<std::int8_t, Floats>(), codes + i);
    put(hn::PromoteTo(Integers(), narrow), scale, to + i);
  }
}

/// The codes are E2M1 floats. Twice their values are integers, so the scale is half of E8M0's.
HWY_INLINE void decode_mxfp4(const Byte* block, float* to) {
  const std::uint32_t exponent = block[0];
  const auto scale =
      std::bit_cast<float>(exponent < 2 ? 0x200000U << exponent : (exponent - 1) << 23);
  HWY_UNROLL(4)
  for (int i = 0; i < 32; i += lanes()) {
    const Codes codes = nibbles(block + 1, i);
    // 0, 1, 2, 3, 4, 6, 8 and 12 lie on three lines.
    const Codes rank = hn::And(codes, all(7));
    const Codes size = hn::Max(rank, hn::Max(hn::Sub(hn::ShiftLeft<1>(rank), all(4)),
                                             hn::Sub(hn::ShiftLeft<2>(rank), all(16))));
    put(hn::IfThenElse(hn::Gt(codes, all(7)), hn::Neg(size), size), scale, to + i);
  }
}

/// In the K schemes, 32 bytes hold `width` bits each of as many stretches of 32 elements as fit.
HWY_INLINE Codes plane(const Byte* bytes, int width, int element) {
  const int per_byte = 8 / width;
  const int stretch = element / 32;
  return field(bytes + stretch / per_byte * 32 + element % 32, stretch % per_byte * width, width);
}

/// 16 bytes of scales and minimums, 64 of codes, and the two halves that scale the former.
HWY_INLINE void decode_q2_k(const Byte* block, float* to) {
  const float of_scales = half_at(block + 80);
  const float of_minimums = half_at(block + 82);
  HWY_UNROLL(16)
  for (int k = 0; k < 16; ++k) {
    const float scale = of_scales * float(block[k] & 15);
    const float minimum = of_minimums * float(block[k] >> 4);
    for (int i = k * run; i < (k + 1) * run; i += lanes()) {
      put(plane(block + 16, 2, i), scale, -minimum, to + i);
    }
  }
}

/// 32 bytes of high bits, 64 of low ones, 12 of six-bit scales, and the half that scales those.
HWY_INLINE void decode_q3_k(const Byte* block, float* to) {
  const Byte* scales = block + 96;
  const float of_scales = half_at(block + 108);
  HWY_UNROLL(16)
  for (int k = 0; k < 16; ++k) {
    const int low = scales[k % 8] >> (k / 8 * 4) & 15;
    const int high = scales[8 + k % 4] >> (k / 4 * 2) & 3;
    const float scale = of_scales * float((low | high << 4) - 32);
    for (int i = k * run; i < (k + 1) * run; i += lanes()) {
      const Codes codes = hn::Or(plane(block + 32, 2, i), hn::ShiftLeft<2>(plane(block, 1, i)));
      put(hn::Sub(codes, all(4)), scale, to + i);
    }
  }
}

/// Q4_K and Q5_K: two halves, 12 bytes of the six-bit scales and minimums that they scale, perhaps
/// 32 bytes of fifth bits, and 128 of nibbles.
template <int bits>
HWY_INLINE void decode_with_minimums(const Byte* block, float* to) {
  const float of_scales = half_at(block);
  const float of_minimums = half_at(block + 2);
  const Byte* sixes = block + 4;
  const Byte* low = block + (bits == 5 ? 48 : 16);
  HWY_UNROLL(8)
  for (int k = 0; k < 8; ++k) {
    const int steps = k < 4 ? sixes[k] & 63 : (sixes[k + 4] & 15) | sixes[k - 4] >> 6 << 4;
    const int below = k < 4 ? sixes[k + 4] & 63 : sixes[k + 4] >> 4 | sixes[k] >> 6 << 4;
    const float scale = of_scales * float(steps);
    const float minimum = of_minimums * float(below);
    HWY_UNROLL(4)
    for (int i = k * 32; i < (k + 1) * 32; i += lanes()) {
      Codes codes = plane(low, 4, i);
      if constexpr (bits == 5) codes = hn::Or(codes, hn::ShiftLeft<4>(plane(block + 16, 1, i)));
      put(codes, scale, -minimum, to + i);
    }
  }
}

/// 128 bytes of nibbles, in stretches of 64, 64 of high bits, 16 scales, and the half that scales
/// those.
HWY_INLINE void decode_q6_k(const Byte* block, float* to) {
  const float of_scales = half_at(block + 208);
  HWY_UNROLL(16)
  for (int k = 0; k < 16; ++k) {
    const float scale = of_scales * float(static_cast<std::int8_t>(block[192 + k]));
    for (int i = k * run; i < (k + 1) * run; i += lanes()) {
      const Codes low = field(block + i / 128 * 64 + i % 64, i / 64 % 2 * 4, 4);
      const Codes codes = hn::Or(low, hn::ShiftLeft<4>(plane(block + 128, 2, i)));
      put(hn::Sub(codes, all(32)), scale, to + i);
    }
  }
}

template <int elements, void (*decode)(const Byte*, float*)>
void each_block(const Byte* HWY_RESTRICT blocks, int bytes, std::int64_t count,
                float* HWY_RESTRICT to) {
  for (std::int64_t i = 0; i < count; ++i) decode(blocks + i * bytes, to + i * elements);
}

Decoder find_decoder(Scheme scheme) {
  switch (scheme) {
    case Scheme::q4_0: return each_block<32, decode_small<4, false>>;
    case Scheme::q4_1: return each_block<32, decode_small<4, true>>;
    case Scheme::q5_0: return each_block<32, decode_small<5, false>>;
    case Scheme::q5_1: return each_block<32, decode_small<5, true>>;
    case Scheme::q8_0: return each_block<32, decode_q8_0>;
    case Scheme::q2_k: return each_block<256, decode_q2_k>;
    case Scheme::q3_k: return each_block<256, decode_q3_k>;
    case Scheme::q4_k: return each_block<256, decode_with_minimums<4>>;
    case Scheme::q5_k: return each_block<256, decode_with_minimums<5>>;
    case Scheme::q6_k: return each_block<256, decode_q6_k>;
    case Scheme::mxfp4: return each_block<32, decode_mxfp4>;
  }
  return nullptr;
}

}  // namespace
}  // namespace nxa::gguf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
nxa::gguf::Decoder nxa::gguf::decoder_of(Scheme scheme) {
  return NXA_SIMD_CHOOSE(find_decoder)(scheme);
}
#endif
