#include "kernels/small_float.hpp"

#include <cstdint>
#include <type_traits>

#include "kernels/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/small_float.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nxa::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// The "wide" constants are float32's. Vectors hold its bits as int32.
constexpr int wide_fraction_bits = 23;
constexpr int wide_bias = 127;
constexpr std::int32_t wide_magnitude = 0x7fffffff;
constexpr std::int32_t wide_infinity = 0x7f800000;
constexpr std::int32_t wide_quiet = 0x00400000;

constexpr std::int32_t power_of_two(int exponent) {
  return (exponent + wide_bias) << wide_fraction_bits;
}

// Elsewhere Highway emulates float16, and does not round it correctly.
constexpr bool has_float16 = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64;

/// What a format has beside finite numbers.
enum class Specials { none, nan, nan_and_infinity };

template <int exponent_bits, int fraction_bits, Specials specials>
class Format {
 public:
  using Code = std::conditional_t<(exponent_bits + fraction_bits > 7), std::uint16_t, std::uint8_t>;

  template <class D>
  static HWY_INLINE hn::Vec<D> load(D d, const Code* codes) {
    if constexpr (in_hardware) {
      const auto halves = hn::LoadU(hn::Rebind<hwy::float16_t, D>(),
                                    reinterpret_cast<const hwy::float16_t*>(codes));
      return hn::BitCast(d, hn::PromoteTo(hn::RebindToFloat<D>(), halves));
    } else {
      return decode(d, hn::PromoteTo(d, hn::LoadU(hn::Rebind<Code, D>(), codes)));
    }
  }

  /// Returns the lanes that lost range.
  template <bool saturate, class D>
  static HWY_INLINE hn::Mask<D> store(D d, hn::Vec<D> bits, Code* codes) {
    const auto magnitude = hn::And(bits, hn::Set(d, wide_magnitude));
    auto lost = hn::Gt(magnitude, hn::Set(d, last_that_fits));
    if constexpr (specials != Specials::none) {
      lost = hn::And(lost, hn::Lt(magnitude, hn::Set(d, wide_infinity + (has_infinity ? 0 : 1))));
    }
    if constexpr (saturate && has_infinity) {
      bits = hn::IfThenElse(lost, hn::Or(hn::Xor(bits, magnitude), hn::Set(d, wide_largest)), bits);
    }
    if constexpr (in_hardware) {
      const hn::Rebind<hwy::float16_t, D> d16;
      hn::StoreU(hn::DemoteTo(d16, hn::BitCast(hn::RebindToFloat<D>(), bits)), d16,
                 reinterpret_cast<hwy::float16_t*>(codes));
    } else {
      const hn::Rebind<Code, D> narrow;
      hn::StoreU(hn::DemoteTo(narrow, encode(d, bits)), narrow, codes);
    }
    return lost;
  }

 private:
  static constexpr bool in_hardware = has_float16 && fraction_bits == 10;
  static constexpr bool has_infinity = specials == Specials::nan_and_infinity;
  static constexpr int sign_bit = exponent_bits + fraction_bits;
  static constexpr int dropped = wide_fraction_bits - fraction_bits;
  static constexpr int bias = (1 << (exponent_bits - 1)) - 1;
  static constexpr int least_exponent = 1 - bias - fraction_bits;
  static constexpr std::int32_t rebias = (wide_bias - bias) << wide_fraction_bits;
  static constexpr std::int32_t half_unit = 1 << (dropped - 1);

  // Codes without their sign: the last of all, the last that is not NaN, and the last finite one.
  static constexpr std::int32_t all_ones = (1 << sign_bit) - 1;
  static constexpr std::int32_t greatest = has_infinity
                                               ? all_ones >> fraction_bits << fraction_bits
                                               : all_ones - (specials == Specials::nan ? 1 : 0);
  static constexpr std::int32_t largest = greatest - (has_infinity ? 1 : 0);

  static constexpr std::int32_t wide_largest = (largest << dropped) + rebias;
  static constexpr std::int32_t last_that_fits = wide_largest + half_unit - largest % 2;

  template <class D>
  static HWY_INLINE hn::Vec<D> decode(D d, hn::Vec<D> code) {
    if constexpr (bias == wide_bias) {
      return hn::ShiftLeft<dropped>(code);
    } else {
      const hn::RebindToFloat<D> df;
      const auto magnitude = hn::And(code, hn::Set(d, all_ones));
      const auto unit = hn::BitCast(df, hn::Set(d, power_of_two(least_exponent)));
      auto bits = hn::IfThenElse(hn::Lt(magnitude, hn::Set(d, 1 << fraction_bits)),
                                 hn::BitCast(d, hn::Mul(hn::ConvertTo(df, magnitude), unit)),
                                 hn::Add(hn::ShiftLeft<dropped>(magnitude), hn::Set(d, rebias)));
      const auto above = [&](std::int32_t limit, std::int32_t set) HWY_ATTR {
        return hn::IfThenElseZero(hn::Gt(magnitude, hn::Set(d, limit)), hn::Set(d, set));
      };
      if constexpr (has_infinity) bits = hn::Or(bits, above(largest, wide_infinity));
      if constexpr (specials != Specials::none) {
        bits = hn::Or(bits, above(greatest, wide_infinity | wide_quiet));
      }
      return hn::Or(bits, hn::ShiftLeft<31 - sign_bit>(hn::Xor(code, magnitude)));
    }
  }

  /// Drops the fraction's low bits, to nearest and ties to even. A carry raises the exponent.
  template <class D>
  static HWY_INLINE hn::Vec<D> round_normal(D d, hn::Vec<D> bits) {
    const hn::RebindToUnsigned<D> du;
    const auto odd = hn::And(hn::ShiftRight<dropped>(hn::BitCast(du, bits)), hn::Set(du, 1));
    const auto nudge = hn::Add(odd, hn::BitCast(du, hn::Set(d, half_unit - 1 - rebias)));
    return hn::BitCast(d, hn::ShiftRight<dropped>(hn::Add(hn::BitCast(du, bits), nudge)));
  }

  /// Beside `anchor`, float32's last bit is worth the least subnormal, so an addition rounds.
  template <class D>
  static HWY_INLINE hn::Vec<D> round_subnormal(D d, hn::Vec<D> magnitude) {
    const hn::RebindToFloat<D> df;
    const auto anchor = hn::Set(d, power_of_two(least_exponent + wide_fraction_bits));
    const auto sum = hn::Add(hn::BitCast(df, magnitude), hn::BitCast(df, anchor));
    return hn::Sub(hn::BitCast(d, sum), anchor);
  }

  /// A NaN keeps its sign and the top of its payload, and becomes quiet.
  template <class D>
  static HWY_INLINE hn::Vec<D> encode(D d, hn::Vec<D> bits) {
    const auto magnitude = hn::And(bits, hn::Set(d, wide_magnitude));
    const auto nan = hn::Gt(magnitude, hn::Set(d, wide_infinity));
    if constexpr (bias == wide_bias) {
      const auto quiet = hn::Or(hn::And(bits, hn::Set(d, -2 * half_unit)), hn::Set(d, wide_quiet));
      return round_normal(d, hn::IfThenElse(nan, quiet, bits));
    } else {
      auto code = hn::IfThenElse(hn::Lt(magnitude, hn::Set(d, power_of_two(1 - bias))),
                                 round_subnormal(d, magnitude), round_normal(d, magnitude));
      code = hn::Min(code, hn::Set(d, greatest));
      if constexpr (has_infinity) {
        const auto payload = hn::ShiftRight<dropped>(hn::Or(magnitude, hn::Set(d, wide_quiet)));
        code = hn::IfThenElse(nan, hn::And(payload, hn::Set(d, all_ones)), code);
      } else if constexpr (specials == Specials::nan) {
        code = hn::IfThenElse(nan, hn::Set(d, all_ones), code);
      }
      code = hn::Or(code, hn::And(hn::ShiftRight<31 - sign_bit>(bits), hn::Set(d, all_ones + 1)));
      return specials == Specials::none ? hn::IfThenZeroElse(nan, code) : code;
    }
  }
};

using Vector = hn::ScalableTag<std::int32_t>;
using Single = hn::CappedTag<std::int32_t, 1>;

template <class F, class D = Vector>
bool decode_run(const std::byte* from, std::byte* to, std::int64_t count) {
  using Code = typename F::Code;
  const D d;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  std::int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    const hn::RebindToFloat<D> df;
    const auto bits = F::load(d, reinterpret_cast<const Code*>(from) + i);
    hn::StoreU(hn::BitCast(df, bits), df, reinterpret_cast<float*>(to) + i);
  }
  if (i < count) decode_run<F, Single>(from + i * sizeof(Code), to + i * sizeof(float), count - i);
  return false;
}

template <class F, bool saturate, class D = Vector>
bool encode_run(const std::byte* from, std::byte* to, std::int64_t count) {
  using Code = typename F::Code;
  const D d;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  auto lost = hn::FirstN(d, 0);
  std::int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    const auto values = hn::LoadU(hn::RebindToFloat<D>(), reinterpret_cast<const float*>(from) + i);
    Code* codes = reinterpret_cast<Code*>(to) + i;
    lost = hn::Or(lost, F::template store<saturate>(d, hn::BitCast(d, values), codes));
  }
  const bool lost_so_far = !hn::AllFalse(d, lost);
  if (i == count) return lost_so_far;
  return encode_run<F, saturate, Single>(from + i * sizeof(float), to + i * sizeof(Code),
                                         count - i) ||
         lost_so_far;
}

struct Codec {
  CastLoop decode;
  CastLoop encode;
  CastLoop saturate;
};

template <int exponent_bits, int fraction_bits, Specials specials>
constexpr Codec codec() {
  using F = Format<exponent_bits, fraction_bits, specials>;
  constexpr bool has_infinity = specials == Specials::nan_and_infinity;
  return {decode_run<F>, encode_run<F, false>, encode_run<F, has_infinity>};
}

Codec codec_of(Dtype dtype) {
  switch (dtype) {
    case Dtype::float16: return codec<5, 10, Specials::nan_and_infinity>();
    case Dtype::bfloat16: return codec<8, 7, Specials::nan_and_infinity>();
    case Dtype::float8_e4m3fn: return codec<4, 3, Specials::nan>();
    case Dtype::float8_e5m2: return codec<5, 2, Specials::nan_and_infinity>();
    case Dtype::float4_e2m1fn: return codec<2, 1, Specials::none>();
    default: return {};
  }
}

CastLoop decoder_of(Dtype dtype) { return codec_of(dtype).decode; }

CastLoop encoder_of(Dtype dtype, bool saturate) {
  return saturate ? codec_of(dtype).saturate : codec_of(dtype).encode;
}

}  // namespace
}  // namespace nxa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nxa {

CastLoop small_float_decoder(Dtype from) { return NXA_SIMD_CHOOSE(decoder_of)(from); }

CastLoop small_float_encoder(Dtype to, bool saturate) {
  return NXA_SIMD_CHOOSE(encoder_of)(to, saturate);
}

}  // namespace nxa
#endif
