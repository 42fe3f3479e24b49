// The compiler vectorises these loops, once for each SIMD target.
#include "kernels/cast_loops.hpp"

#include "array/dtype.hpp"
#include "base/fail.hpp"
#include "kernels/convert.hpp"
#include "kernels/simd.hpp"
#include "kernels/small_float.hpp"
#include "kernels/unaligned.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cast_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nxa::HWY_NAMESPACE {
namespace {

/// The CastLoop that applies `element(value)` or `element(value, lost)`.
template <class From, auto element>
bool each(const std::byte* HWY_RESTRICT from, std::byte* HWY_RESTRICT to, std::int64_t count) {
  WordOf<From> lost = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    if constexpr (std::is_invocable_v<decltype(element), From>) {
      store_unaligned(element(load_unaligned<From>(from, i)), to, i);
    } else {
      store_unaligned(element(load_unaligned<From>(from, i), lost), to, i);
    }
  }
  return lost != 0;
}

std::int8_t decode_int4(std::uint8_t code) { return static_cast<std::int8_t>((code ^ 8) - 8); }

template <int low, int high>
std::uint8_t encode_nibble(std::int8_t value, std::uint8_t& lost) {
  return clamp_integer<std::int8_t>(value, low, high, lost) & 0xf;
}

template <class To>
To from_bool(std::uint8_t byte) {
  return static_cast<To>(std::min<std::uint8_t>(byte, 1));
}

template <class From, class To, To mask>
To low_bits(From value) {
  return value & mask;
}

template <class Word, Word mask>
std::uint8_t any_bit(Word word) {
  return (word & mask) != 0;
}

bool nonzero_complex128(const std::byte* HWY_RESTRICT from, std::byte* HWY_RESTRICT to,
                        std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    const std::uint64_t bits =
        load_unaligned<std::uint64_t>(from, 2 * i) | load_unaligned<std::uint64_t>(from, 2 * i + 1);
    to[i] = std::byte{bits << 1 != 0};
  }
  return false;
}

template <class Word>
bool real_part(const std::byte* HWY_RESTRICT from, std::byte* HWY_RESTRICT to, std::int64_t count) {
  Word imaginary = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    store_unaligned(load_unaligned<Word>(from, 2 * i), to, i);
    imaginary |= load_unaligned<Word>(from, 2 * i + 1);
  }
  return imaginary << 1 != 0;
}

template <class Word>
bool to_complex(const std::byte* HWY_RESTRICT from, std::byte* HWY_RESTRICT to,
                std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    store_unaligned(load_unaligned<Word>(from, i), to, 2 * i);
    store_unaligned(Word{0}, to, 2 * i + 1);
  }
  return false;
}

/// `choose(T{})` for the C++ type of a native dtype.
template <class Choose>
CastLoop with_native(Dtype dtype, Choose choose) {
  switch (dtype) {
    case Dtype::float64: return choose(double{});
    case Dtype::float32: return choose(float{});
    case Dtype::int64: return choose(std::int64_t{});
    case Dtype::uint64: return choose(std::uint64_t{});
    case Dtype::int32: return choose(std::int32_t{});
    case Dtype::uint32: return choose(std::uint32_t{});
    case Dtype::int16: return choose(std::int16_t{});
    case Dtype::uint16: return choose(std::uint16_t{});
    case Dtype::int8: return choose(std::int8_t{});
    case Dtype::uint8: return choose(std::uint8_t{});
    default: return nullptr;
  }
}

/// `choose(Word{})` for the unsigned integer as wide as an element.
template <class Choose>
CastLoop with_word(Dtype dtype, Choose choose) {
  switch (width_of(dtype)) {
    case 1: return choose(std::uint8_t{});
    case 2: return choose(std::uint16_t{});
    case 4: return choose(std::uint32_t{});
    default: return choose(std::uint64_t{});
  }
}

/// The type whose loop serves for To. What is never negative widens alike with a sign or without.
template <class To, bool widens_unsigned>
using Shared = std::conditional_t<widens_unsigned && std::is_integral_v<To>, WordOf<To>, To>;

template <class From, class To>
CastLoop convert_loop() {
  constexpr bool rounds_twice =
      std::is_integral_v<From> && sizeof(From) == 8 && std::is_same_v<To, float>;
  if constexpr (std::is_same_v<From, To> || rounds_twice) {
    return nullptr;
  } else {
    using Target = Shared<To, std::is_unsigned_v<From> && sizeof(From) < sizeof(To)>;
    return each<From, convert<Target, From>>;
  }
}

CastLoop convert_loop(Dtype from, Dtype to, bool saturate) {
  if (saturate && from == Dtype::float64 && to == Dtype::float32) {
    return each<double, saturate_to_float>;
  }
  return with_native(to, [from]<class To>(To) -> CastLoop {
    if (from == Dtype::boolean) return each<std::uint8_t, from_bool<Shared<To, true>>>;
    return with_native(from, []<class From>(From) { return convert_loop<From, To>(); });
  });
}

CastLoop decode_loop(Dtype from) {
  return from == Dtype::int4 ? each<std::uint8_t, decode_int4> : small_float_decoder(from);
}

CastLoop encode_loop(Dtype to, bool saturate) {
  if (to == Dtype::int4) return each<std::int8_t, encode_nibble<-8, 7>>;
  if (to == Dtype::uint4) return each<std::int8_t, encode_nibble<0, 15>>;
  return small_float_encoder(to, saturate);
}

CastLoop wrap_loop(Dtype from, Dtype to) {
  return with_word(from, [to]<class From>(From) -> CastLoop {
    if (is_sub_byte(to)) return each<From, low_bits<From, std::uint8_t, 0xf>>;
    return with_word(to, []<class To>(To) -> CastLoop {
      constexpr To all = std::numeric_limits<To>::max();
      if constexpr (sizeof(To) < sizeof(From)) return each<From, low_bits<From, To, all>>;
      return nullptr;
    });
  });
}

CastLoop round_odd_loop(Dtype from) {
  switch (from) {
    case Dtype::int64: return each<std::int64_t, odd_double<std::int64_t>>;
    case Dtype::uint64: return each<std::uint64_t, odd_double<std::uint64_t>>;
    case Dtype::float64: return each<double, odd_float>;
    default: return nullptr;
  }
}

// A float is zero when all its bits but the sign are.
CastLoop nonzero_loop(Dtype from) {
  if (from == Dtype::complex128) return nonzero_complex128;
  if (from == Dtype::complex64) {
    return each<std::uint64_t, any_bit<std::uint64_t, 0x7fffffff7fffffff>>;
  }
  if (from == Dtype::float4_e2m1fn) return each<std::uint8_t, any_bit<std::uint8_t, 0x7>>;
  return with_word(from, [from]<class Word>(Word) -> CastLoop {
    constexpr Word all = std::numeric_limits<Word>::max();
    if (kind_of(from) == Kind::floating) return each<Word, any_bit<Word, all / 2>>;
    return each<Word, any_bit<Word, all>>;
  });
}

CastLoop find_loop(CastStep step, Dtype from, Dtype to, bool saturate) {
  switch (step) {
    case CastStep::convert: return convert_loop(from, to, saturate);
    case CastStep::decode: return decode_loop(from);
    case CastStep::encode: return encode_loop(to, saturate);
    case CastStep::wrap: return wrap_loop(from, to);
    case CastStep::round_odd: return round_odd_loop(from);
    case CastStep::nonzero: return nonzero_loop(from);
    case CastStep::real_part:
      return to == Dtype::float64 ? real_part<std::uint64_t> : real_part<std::uint32_t>;
    case CastStep::to_complex:
      return from == Dtype::float64 ? to_complex<std::uint64_t> : to_complex<std::uint32_t>;
  }
  return nullptr;
}

}  // namespace
}  // namespace nxa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nxa {

CastLoop cast_loop(CastStep step, Dtype from, Dtype to, bool saturate) {
  const CastLoop loop = NXA_SIMD_CHOOSE(find_loop)(step, from, to, saturate);
  if (loop == nullptr) fail("no single step casts {} to {}", from, to);
  return loop;
}

}  // namespace nxa
#endif
