#include "device/kernels/cast.hpp"

#include <array>

#include "base/fail.hpp"
#include "device/addresses.hpp"
#include "device/kernels/launch.hpp"

namespace nxa::device {

// Where the formats are constants, the compiler leaves only what they need.
const std::string_view cast_functions = R"(
enum { BOOLEAN, UNSIGNED, SIGNED, IEEE, NO_INFINITY, ONLY_FINITE };
enum { WARN, SATURATE, WRAP };
#define FAMILY(format) ((format) & 0xff)
#define BITS(format) ((format) >> 8 & 0xff)
#define FRACTION(format) ((format) >> 16 & 0xff)
#define IS_COMPLEX(format) ((format) >> 24)
#define MASK(bits) (~(u64)0 >> (64 - (bits)))
#define BIAS(format) ((1 << (BITS(format) - FRACTION(format) - 2)) - 1)
#define TOP_EXPONENT(format) (MASK(BITS(format) - 1) & ~MASK(FRACTION(format)))
#define LARGEST(format) (FAMILY(format) == IEEE ? TOP_EXPONENT(format) - 1 \
  : MASK(BITS(format) - 1) - (FAMILY(format) == NO_INFINITY))
#define IS_FLOAT32(format) (FAMILY(format) == IEEE && BITS(format) == 32)
#define IS_SMALL_FLOAT(format) (FAMILY(format) >= IEEE && BITS(format) < 32)

/* magnitude * 2^exponent. The magnitude of a NaN is its payload, in the highest bits. */
typedef struct { u64 magnitude; int exponent, negative, infinite, nan; } Number;
typedef struct { u64 re, im; int lost; } Cast;

FUNCTION Number decode(u64 code, int format) {
  const int bits = BITS(format), fraction = FRACTION(format);
  code &= MASK(bits);
  Number n = {code, 0, FAMILY(format) >= SIGNED && code >> (bits - 1) != 0, 0, 0};
  if (FAMILY(format) == BOOLEAN) n.magnitude = code != 0;
  if (FAMILY(format) == SIGNED && n.negative) n.magnitude = (0 - code) & MASK(bits);
  if (FAMILY(format) < IEEE) return n;
  const u64 rest = code & MASK(bits - 1);
  const int biased = (int)(rest >> fraction);
  n.infinite = FAMILY(format) == IEEE && rest == TOP_EXPONENT(format);
  n.nan = FAMILY(format) == IEEE ? rest > TOP_EXPONENT(format)
                                 : FAMILY(format) == NO_INFINITY && rest == MASK(bits - 1);
  n.magnitude = (rest & MASK(fraction)) | (u64)(biased > 0) << fraction;
  n.exponent = (biased > 0 ? biased : 1) - BIAS(format) - fraction;
  if (n.nan) n.magnitude <<= 64 - fraction;
  return n;
}

FUNCTION u64 encode_integer(Number n, int format, int overflow, int* lost) {
  const u64 mask = MASK(BITS(format));
  const u64 limit = FAMILY(format) == SIGNED ? (mask >> 1) + n.negative : n.negative ? 0 : mask;
  const int huge = n.infinite || (n.magnitude != 0 && n.exponent > (int)clz(n.magnitude));
  u64 whole = 0;
  if (!huge && !n.nan && n.exponent > -64) {
    whole = n.exponent > 0 ? n.magnitude << n.exponent : n.magnitude >> -n.exponent;
  }
  const int beyond = !n.nan && overflow != WRAP && (huge || whole > limit);
  *lost |= beyond | n.nan;
  if (beyond) whole = limit;
  return (n.negative ? 0 - whole : whole) & mask;
}

FUNCTION u64 encode_float(Number n, int format, int overflow, int* lost) {
  const int family = FAMILY(format), fraction = FRACTION(format), bias = BIAS(format);
  const u64 sign = (u64)n.negative << (BITS(format) - 1), ones = MASK(BITS(format) - 1);
  const u64 infinity = TOP_EXPONENT(format);
  if (n.nan) {
    *lost |= family == ONLY_FINITE;
    if (family != IEEE) return family == ONLY_FINITE ? 0 : sign | ones;
    return sign | infinity | (u64)1 << (fraction - 1) | n.magnitude >> (64 - fraction);
  }
  if (n.infinite && family == IEEE) return sign | infinity;
  if (n.magnitude == 0) return sign;
  const int highest = n.exponent + 63 - (int)clz(n.magnitude);
  const int exponent = highest > 1 - bias ? highest : 1 - bias;
  const int dropped = exponent - fraction - n.exponent;
  u64 kept = 0;
  if (dropped <= 0) {
    kept = n.magnitude << -dropped;
  } else if (dropped < 64) {
    kept = n.magnitude >> dropped;
    kept += (n.magnitude & MASK(dropped)) + (kept & 1) > (u64)1 << (dropped - 1);
  }
  const u64 code = ((u64)(exponent + bias - 1) << fraction) + kept;
  const u64 largest = LARGEST(format);
  if (code <= largest && !n.infinite) return sign | code;
  *lost = 1;
  return sign | (family == IEEE && overflow != SATURATE ? infinity : largest);
}

/* The commonest casts take a few 32-bit steps for the values that fit, and give DECLINED for the
   others. Adding a power of two moves a subnormal number's bits into place, and rounds them. */
#define DECLINED 0xffffffffu

FUNCTION u32 narrow_float32(u32 code, int to) {
  const int shift = 23 - FRACTION(to);
  const u32 rest = code & 0x7fffffff, rebias = (u32)(127 - BIAS(to)) << 23;
  const u32 power = rebias + ((u32)(shift + 1) << 23);
  const u32 kept = rebias != 0 && rest < rebias + (1 << 23)
                       ? as_uint(as_float(rest) + as_float(power)) - power
                       : (rest - rebias + (1 << (shift - 1)) - 1 + (rest >> shift & 1)) >> shift;
  return kept > (u32)LARGEST(to) ? DECLINED : kept | code >> 31 << (BITS(to) - 1);
}

FUNCTION u32 widen_to_float32(u32 code, int from) {
  const u32 rest = code & (u32)MASK(BITS(from) - 1), rebias = (u32)(127 - BIAS(from)) << 23;
  const u32 moved = rest << (23 - FRACTION(from)), power = rebias + (1 << 23);
  const u32 wide = rebias != 0 && moved < 1 << 23
                       ? as_uint(as_float(moved + power) - as_float(power))
                       : moved + rebias;
  return rest > (u32)LARGEST(from) ? DECLINED : wide | code >> (BITS(from) - 1) << 31;
}

FUNCTION int fits_integer(float value, int to) {
  const int bits = BITS(to) - (FAMILY(to) == SIGNED);
  const float limit = (float)(1 << (bits < 30 ? bits : 30));
  return value < limit && value > (FAMILY(to) == SIGNED ? -limit : -1);
}

FUNCTION u64 cast_part(u64 code, int from, int to, int overflow, int* lost) {
  if (((from ^ to) & 0xffffff) == 0) return code;
  u32 quick = DECLINED;
  if (IS_FLOAT32(from) && IS_SMALL_FLOAT(to)) quick = narrow_float32((u32)code, to);
  if (IS_SMALL_FLOAT(from) && IS_FLOAT32(to)) quick = widen_to_float32((u32)code, from);
  if (quick != DECLINED) return quick;
  if (IS_FLOAT32(from) && (FAMILY(to) == SIGNED || FAMILY(to) == UNSIGNED) &&
      fits_integer(as_float((u32)code), to)) {
    return (u64)(i64)(int)as_float((u32)code) & MASK(BITS(to));
  }
  const Number n = decode(code, from);
  if (FAMILY(to) == BOOLEAN) return n.magnitude != 0;
  return FAMILY(to) < IEEE ? encode_integer(n, to, overflow, lost)
                           : encode_float(n, to, overflow, lost);
}

FUNCTION Cast cast(u64 re, u64 im, int from, int to, int overflow) {
  int lost = 0;
  re = cast_part(re, from, to, overflow, &lost);
  if (IS_COMPLEX(from) && IS_COMPLEX(to)) {
    im = cast_part(im, from, to, overflow, &lost);
  } else if (IS_COMPLEX(from) && (im & MASK(BITS(from) - 1)) != 0) {
    if (FAMILY(to) == BOOLEAN) re = 1; else lost = 1;
  }
  const Cast result = {re, im, lost && overflow == WARN};
  return result;
}
)";

namespace {

constexpr std::string_view any_cast_kernel = R"(
FUNCTION u64 load(GLOBAL u8* at, int bytes) {
  if (bytes <= 2) return bytes == 1 ? *at : *(GLOBAL u16*)at;
  return bytes == 4 ? *(GLOBAL u32*)at : *(GLOBAL u64*)at;
}

FUNCTION void store(GLOBAL u8* at, int bytes, u64 code) {
  if (bytes == 1) *at = (u8)code;
  else if (bytes == 2) *(GLOBAL u16*)at = (u16)code;
  else if (bytes == 4) *(GLOBAL u32*)at = (u32)code;
  else *(GLOBAL u64*)at = code;
}

KERNEL void cast_any(int from, int to, int overflow, int reports, POINTER(report), BLOCK(result),
                     BLOCK(input), ELEMENTS) {
  OWN_INDEX;
  const int read = (BITS(from) + 7) / 8, written = (BITS(to) + 7) / 8;
  GLOBAL u8* a = AT(u8, input) + position(index, input_strides) * (read << IS_COMPLEX(from));
  GLOBAL u8* r = AT(u8, result) + position(index, result_strides) * (written << IS_COMPLEX(to));
  const u64 im = IS_COMPLEX(from) ? load(a + read, read) : 0;
  const Cast c = cast(load(a, read), im, from, to, overflow);
  store(r, written, c.re);
  if (IS_COMPLEX(to)) store(r + written, written, c.im);
  if (c.lost && reports) *AT(i64, report) = 1;
}
)";

/// As in the kernel.
enum class Family { boolean, unsigned_integer, signed_integer, ieee, no_infinity, only_finite };

Family family_of(Dtype part) {
  if (kind_of(part) == Kind::boolean) return Family::boolean;
  if (kind_of(part) == Kind::integer) {
    return is_signed(part) ? Family::signed_integer : Family::unsigned_integer;
  }
  if (part == Dtype::float8_e4m3fn) return Family::no_infinity;
  return part == Dtype::float4_e2m1fn ? Family::only_finite : Family::ieee;
}

int fraction_bits(Dtype part) {
  switch (part) {
    case Dtype::float64: return 52;
    case Dtype::float32: return 23;
    case Dtype::float16: return 10;
    case Dtype::bfloat16: return 7;
    case Dtype::float8_e4m3fn: return 3;
    case Dtype::float8_e5m2: return 2;
    case Dtype::float4_e2m1fn: return 1;
    default: return 0;
  }
}

int overflow_code(Overflow overflow) {
  return static_cast<int>(overflow == Overflow::error ? Overflow::warn : overflow);
}

/// An expression for the bits of `value`, which has the type of a real dtype, as a u64.
std::string code_text(Dtype dtype, std::string_view value) {
  if (dtype == Dtype::float32) return fmt::format("(u64)as_uint({})", value);
  if (dtype == Dtype::float64) return fmt::format("as_ulong({})", value);
  return fmt::format("(u64){}", value);
}

std::string value_text(Dtype dtype, std::string_view code) {
  if (dtype == Dtype::float32) return fmt::format("as_float((u32){})", code);
  if (dtype == Dtype::float64) return fmt::format("as_double({})", code);
  return fmt::format("({}){}", type_of(dtype), code);
}

/// Whether C's own conversion is exact, or else wraps as it should.
bool is_native(const Properties& device, Dtype from, Dtype to, Overflow overflow) {
  if (from == Dtype::float32) return to == Dtype::float64 && device.float32_subnormals;
  if (kind_of(from) != Kind::integer || is_sub_byte(from) || is_sub_byte(to)) return false;
  const bool is_c_float = to == Dtype::float32 || to == Dtype::float64;
  return overflow == Overflow::wrap || (is_c_float && bits_of(from) < bits_of(to));
}

}  // namespace

int format_of(Dtype dtype) {
  const Dtype part = part_of(dtype);
  return static_cast<int>(family_of(part)) | bits_of(part) << 8 | fraction_bits(part) << 16 |
         int{part != dtype} << 24;
}

std::string cast_text(const Properties& device, Dtype from, Dtype to, Overflow overflow) {
  if (from == to) return "const int lost = 0; r = a;";
  if (is_native(device, from, to, overflow)) {
    return fmt::format("const int lost = 0; r = ({})a;", type_of(to));
  }
  if (kind_of(from) == Kind::floating && to == Dtype::float64 && device.float32_subnormals) {
    // Both steps are exact, and quicker than one.
    return fmt::format("const int lost = 0; r = as_float((u32)cast(a, 0, {}, {}, WARN).re);",
                       format_of(from), format_of(Dtype::float32));
  }
  const std::string codes =
      kind_of(from) == Kind::complex
          ? code_text(part_of(from), "a.re") + ", " + code_text(part_of(from), "a.im")
          : code_text(from, "a") + ", 0";
  const std::string real = value_text(part_of(to), "c.re");
  const std::string result =
      kind_of(to) == Kind::complex
          ? fmt::format("r.re = {}; r.im = {};", real, value_text(part_of(to), "c.im"))
          : fmt::format("r = {};", real);
  return fmt::format("const Cast c = cast({}, {}, {}, {}); const int lost = c.lost; {}", codes,
                     format_of(from), format_of(to), overflow_code(overflow), result);
}

void cast_block(Driver& driver, const ConstBlock& from, const Block& to, Overflow overflow,
                std::byte* report) {
  Kernel& kernel =
      kernel_of(driver, fmt::format("{}{}", cast_functions, any_cast_kernel), "cast_any");
  Arguments arguments;
  arguments.value(format_of(from.dtype)).value(format_of(to.dtype)).value(overflow_code(overflow));
  arguments.value(int{report != nullptr}).pointer(pointer_at(report != nullptr ? report : to.data));
  launch_elements(driver, kernel, arguments, std::array<ConstBlock, 2>{to, from});
}

}  // namespace nxa::device
