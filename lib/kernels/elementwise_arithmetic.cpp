// Each kernel is a function of single numbers, in a loop that is compiled once per SIMD target.

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "array/dtype.hpp"
#include "base/fail.hpp"
#include "kernels/elementwise_families.hpp"
#include "kernels/loops.hpp"
#include "kernels/scalar_math.hpp"
#include "kernels/simd.hpp"
#include "kernels/threefry.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise_arithmetic.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nxa::HWY_NAMESPACE {
namespace {

using scalar::wrapping;

/// Comparisons give bool, which is stored as a byte; other results are narrowed to T.
template <class Result, class T>
using Stored = std::conditional_t<std::same_as<Result, bool>, std::uint8_t, T>;

template <class T, class Function>
HWY_FLATTEN void map(const std::byte* const* operands, std::byte* result, std::int64_t count) {
  const T* a = elements_at<T>(operands[0]);
  if constexpr (std::invocable<Function, T>) {
    auto* out = elements_at<Stored<std::invoke_result_t<Function, T>, T>>(result);
    NXA_INDEPENDENT
    for (std::int64_t i = 0; i < count; ++i) out[i] = Function()(a[i]);
  } else {
    const T* b = elements_at<T>(operands[1]);
    auto* out = elements_at<Stored<std::invoke_result_t<Function, T, T>, T>>(result);
    NXA_INDEPENDENT
    for (std::int64_t i = 0; i < count; ++i) out[i] = Function()(a[i], b[i]);
  }
}

template <class T, class Function>
MapKernel kernel(Function /*function*/) {
  return map<T, Function>;
}

/// `Function` takes `a`, `b` and `fmod(a, b)`.
template <class T, class Function>
HWY_FLATTEN void map_fmod(const std::byte* const* operands, std::byte* result, std::int64_t count) {
  const T* a = elements_at<T>(operands[0]);
  const T* b = elements_at<T>(operands[1]);
  T* out = elements_at<T>(result);
  scalar::BitsOf<T> hard = 0;
  NXA_INDEPENDENT
  for (std::int64_t i = 0; i < count; ++i) {
    out[i] = Function()(a[i], b[i], scalar::quick_fmod(a[i], b[i]));
    hard |= scalar::has_quick_fmod(a[i], b[i]) ? 0 : 1;
  }
  for (std::int64_t i = 0; hard != 0 && i < count; ++i) {
    if (!scalar::has_quick_fmod(a[i], b[i])) out[i] = Function()(a[i], b[i], std::fmod(a[i], b[i]));
  }
}

template <class T, class Function>
MapKernel fmod_kernel(Function /*function*/) {
  return map_fmod<T, Function>;
}

template <class T>
void integer_power(const std::byte* const* operands, std::byte* result, std::int64_t count) {
  const T* base = elements_at<T>(operands[0]);
  const T* exponent = elements_at<T>(operands[1]);
  T* out = elements_at<T>(result);
  T lowest = 2;
  T highest = 2;
  for (std::int64_t i = 0; i < count; ++i) {
    lowest = std::min(lowest, exponent[i]);
    highest = std::max(highest, exponent[i]);
  }
  if (std::cmp_less(lowest, 0)) {
    fail("an integer cannot be raised to the negative power {}; cast it to a float dtype first",
         std::int64_t(lowest));
  }
  if (lowest == highest) {
    kernel<T>([](T a) { return T(wrapping(a) * wrapping(a)); })(operands, result, count);
    return;
  }
  for (std::int64_t i = 0; i < count; ++i) out[i] = scalar::power(base[i], exponent[i]);
}

template <class T>
void decode(const std::byte* const* operands, std::byte* result, std::int64_t count) {
  if (count == 0) return;
  const T* stored = elements_at<T>(operands[0]);
  const T scale = *elements_at<T>(operands[1]);
  const T offset = *elements_at<T>(operands[2]);
  const T mark = *elements_at<T>(operands[3]);
  T* out = elements_at<T>(result);
  NXA_INDEPENDENT
  for (std::int64_t i = 0; i < count; ++i) {
    const T value = stored[i] * scale + offset;
    out[i] = stored[i] == mark ? std::numeric_limits<T>::quiet_NaN() : value;
  }
}

template <class Word>
void where(const std::byte* const* operands, std::byte* result, std::int64_t count) {
  const auto* condition = elements_at<std::uint8_t>(operands[0]);
  const Word* a = elements_at<Word>(operands[1]);
  const Word* b = elements_at<Word>(operands[2]);
  Word* out = elements_at<Word>(result);
  std::int64_t done = 0;
  if constexpr (std::same_as<Word, std::uint64_t>) {
    // The compiler would widen a whole vector of conditions, in three rounds of shuffles.
    namespace hn = hwy::HWY_NAMESPACE;
    const hn::ScalableTag<Word> words;
    const hn::Rebind<std::uint32_t, decltype(words)> halves;
    const hn::Rebind<std::uint8_t, decltype(words)> bytes;
    for (const std::int64_t lanes = hn::Lanes(words); done + lanes <= count; done += lanes) {
      const auto wide =
          hn::PromoteTo(words, hn::PromoteTo(halves, hn::LoadU(bytes, condition + done)));
      const auto chosen = hn::IfThenElse(hn::Eq(wide, hn::Zero(words)), hn::LoadU(words, b + done),
                                         hn::LoadU(words, a + done));
      hn::StoreU(chosen, words, out + done);
    }
  }
  NXA_INDEPENDENT
  for (std::int64_t i = done; i < count; ++i) {
    const Word if_true = a[i];
    const Word if_false = b[i];
    out[i] = condition[i] != 0 ? if_true : if_false;
  }
}

MapKernel where_kernel(Dtype dtype) {
  // It is aligned only as its parts are.
  if (dtype == Dtype::complex64) return where<std::array<std::uint32_t, 2>>;
  switch (width_of(dtype)) {
    case 1: return where<std::uint8_t>;
    case 2: return where<std::uint16_t>;
    case 4: return where<std::uint32_t>;
    case 8: return where<std::uint64_t>;
    default: return where<std::array<std::uint64_t, 2>>;
  }
}

MapKernel logical_kernel(MapOp op) {
  using T = std::uint8_t;
  switch (op) {
    case MapOp::logical_not: return kernel<T>([](T a) { return a == 0; });
    case MapOp::logical_and: return kernel<T>([](T a, T b) { return std::min(a, b) != 0; });
    case MapOp::logical_or: return kernel<T>([](T a, T b) { return (a | b) != 0; });
    case MapOp::logical_xor: return kernel<T>([](T a, T b) { return (a == 0) != (b == 0); });
    default: return nullptr;
  }
}

template <class T>
MapKernel float_kernel(MapOp op) {
  constexpr T largest = std::numeric_limits<T>::max();
  switch (op) {
    case MapOp::neg: return kernel<T>([](T a) { return -a; });
    case MapOp::abs: return kernel<T>([](T a) { return std::abs(a); });
    case MapOp::sign: return kernel<T>([](T a) { return scalar::sign(a); });
    case MapOp::recip: return kernel<T>([](T a) { return 1 / a; });
    case MapOp::sqrt: return kernel<T>([](T a) { return std::sqrt(a); });
    case MapOp::floor: return kernel<T>([](T a) { return std::floor(a); });
    case MapOp::ceil: return kernel<T>([](T a) { return std::ceil(a); });
    case MapOp::trunc: return kernel<T>([](T a) { return std::trunc(a); });
    case MapOp::round: return kernel<T>([](T a) { return std::rint(a); });
    case MapOp::isnan: return kernel<T>([](T a) { return std::isnan(a); });
    case MapOp::isinf: return kernel<T>([](T a) { return std::abs(a) > largest; });
    case MapOp::isfinite: return kernel<T>([](T a) { return std::abs(a) <= largest; });
    case MapOp::add: return kernel<T>([](T a, T b) { return a + b; });
    case MapOp::sub: return kernel<T>([](T a, T b) { return a - b; });
    case MapOp::mul: return kernel<T>([](T a, T b) { return a * b; });
    case MapOp::div: return kernel<T>([](T a, T b) { return a / b; });
    case MapOp::idiv: return kernel<T>([](T a, T b) { return std::trunc(a / b); });
    case MapOp::fmod: return fmod_kernel<T>([](T, T, T rest) { return rest; });
    case MapOp::floordiv:
      return fmod_kernel<T>(
          [](T a, T b, T rest) { return scalar::divide_down(a, b, rest).quotient; });
    case MapOp::mod:
      return fmod_kernel<T>(
          [](T a, T b, T rest) { return scalar::divide_down(a, b, rest).remainder; });
    case MapOp::maximum: return kernel<T>([](T a, T b) { return scalar::maximum(a, b); });
    case MapOp::minimum: return kernel<T>([](T a, T b) { return scalar::minimum(a, b); });
    case MapOp::equal: return kernel<T>([](T a, T b) { return a == b; });
    case MapOp::not_equal: return kernel<T>([](T a, T b) { return a != b; });
    case MapOp::less: return kernel<T>([](T a, T b) { return a < b; });
    case MapOp::less_equal: return kernel<T>([](T a, T b) { return a <= b; });
    case MapOp::decode: return decode<T>;
    default: return nullptr;
  }
}

/// The operations that give the same bits with or without a sign, and so are compiled once.
template <std::unsigned_integral T>
MapKernel signless_kernel(MapOp op) {
  switch (op) {
    case MapOp::neg: return kernel<T>([](T a) { return T(0U - a); });
    case MapOp::bitnot: return kernel<T>([](T a) { return T(~a); });
    case MapOp::add: return kernel<T>([](T a, T b) { return T(a + b); });
    case MapOp::sub: return kernel<T>([](T a, T b) { return T(a - b); });
    case MapOp::mul: return kernel<T>([](T a, T b) { return T(wrapping(a) * b); });
    case MapOp::equal: return kernel<T>([](T a, T b) { return a == b; });
    case MapOp::not_equal: return kernel<T>([](T a, T b) { return a != b; });
    case MapOp::bit_and: return kernel<T>([](T a, T b) { return T(a & b); });
    case MapOp::bit_or: return kernel<T>([](T a, T b) { return T(a | b); });
    case MapOp::bit_xor: return kernel<T>([](T a, T b) { return T(a ^ b); });
    case MapOp::shift_left: return kernel<T>([](T a, T b) { return scalar::shift_left(a, b); });
    default: return nullptr;
  }
}

template <class T>
MapKernel integer_kernel(MapOp op) {
  using scalar::divide_down;
  using scalar::divide_toward_zero;
  switch (op) {
    case MapOp::abs:
      return kernel<T>([](T a) { return std::cmp_less(a, 0) ? T(0U - wrapping(a)) : a; });
    case MapOp::sign: return kernel<T>([](T a) { return scalar::sign(a); });
    case MapOp::pow: return integer_power<T>;
    case MapOp::floordiv: return kernel<T>([](T a, T b) { return divide_down(a, b).quotient; });
    case MapOp::mod: return kernel<T>([](T a, T b) { return divide_down(a, b).remainder; });
    case MapOp::idiv: return kernel<T>([](T a, T b) { return divide_toward_zero(a, b).quotient; });
    case MapOp::fmod: return kernel<T>([](T a, T b) { return divide_toward_zero(a, b).remainder; });
    case MapOp::maximum: return kernel<T>([](T a, T b) { return std::max(a, b); });
    case MapOp::minimum: return kernel<T>([](T a, T b) { return std::min(a, b); });
    case MapOp::less: return kernel<T>([](T a, T b) { return a < b; });
    case MapOp::less_equal: return kernel<T>([](T a, T b) { return a <= b; });
    case MapOp::shift_right: return kernel<T>([](T a, T b) { return scalar::shift_right(a, b); });
    default: return signless_kernel<std::make_unsigned_t<T>>(op);
  }
}

MapKernel arithmetic_kernel(MapOp op, Dtype dtype) {
  if (op == MapOp::where) return where_kernel(dtype);
  if (op == MapOp::threefry && dtype == Dtype::uint64) {
    return kernel<std::uint64_t>([](auto a, auto b) { return scalar::threefry(a, b); });
  }
  switch (dtype) {
    case Dtype::float64: return float_kernel<double>(op);
    case Dtype::float32: return float_kernel<float>(op);
    case Dtype::int64: return integer_kernel<std::int64_t>(op);
    case Dtype::uint64: return integer_kernel<std::uint64_t>(op);
    case Dtype::int32: return integer_kernel<std::int32_t>(op);
    case Dtype::uint32: return integer_kernel<std::uint32_t>(op);
    case Dtype::int16: return integer_kernel<std::int16_t>(op);
    case Dtype::uint16: return integer_kernel<std::uint16_t>(op);
    case Dtype::int8: return integer_kernel<std::int8_t>(op);
    case Dtype::uint8: return integer_kernel<std::uint8_t>(op);
    case Dtype::boolean: return logical_kernel(op);
    default: return nullptr;
  }
}

}  // namespace
}  // namespace nxa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nxa {

MapKernel find_arithmetic_kernel(MapOp op, Dtype dtype) {
  return NXA_SIMD_CHOOSE(arithmetic_kernel)(op, dtype);
}

}  // namespace nxa
#endif
