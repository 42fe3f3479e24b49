// SLEEF's functions, which are within 1 ulp, applied to whole vectors.

#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "kernels/elementwise_families.hpp"
#include "kernels/loops.hpp"
#include "kernels/scalar_math.hpp"
#include "kernels/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise_transcendental.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// <sleef.h> declares a target's functions only if the whole file is compiled for that target, so
// they are declared here. In the `finz` and `cinz` ones, no lane depends on its neighbours.
// Clang would pass them vectors of more than 16 bytes in memory, where SLEEF expects registers.
#undef NXA_VECTOR_BYTES
#undef NXA_SLEEF_FLOAT
#undef NXA_SLEEF_DOUBLE
#if HWY_TARGET == HWY_AVX3 && !defined(__clang__)
#define NXA_VECTOR_BYTES 64
#define NXA_SLEEF_FLOAT(name) Sleef_finz_##name##f16_u10avx512f
#define NXA_SLEEF_DOUBLE(name) Sleef_finz_##name##d8_u10avx512f
#elif HWY_TARGET == HWY_AVX2 && !defined(__clang__)
#define NXA_VECTOR_BYTES 32
#define NXA_SLEEF_FLOAT(name) Sleef_finz_##name##f8_u10avx2
#define NXA_SLEEF_DOUBLE(name) Sleef_finz_##name##d4_u10avx2
#elif HWY_ARCH_X86_64
#define NXA_VECTOR_BYTES 16
#define NXA_SLEEF_FLOAT(name) Sleef_cinz_##name##f4_u10sse2
#define NXA_SLEEF_DOUBLE(name) Sleef_cinz_##name##d2_u10sse2
#elif HWY_ARCH_ARM_A64
#define NXA_VECTOR_BYTES 16
#define NXA_SLEEF_FLOAT(name) Sleef_finz_##name##f4_u10advsimd
#define NXA_SLEEF_DOUBLE(name) Sleef_finz_##name##d2_u10advsimd
#else
#define NXA_VECTOR_BYTES 16
#define NXA_SLEEF_FLOAT(name) Sleef_##name##f4_u10
#define NXA_SLEEF_DOUBLE(name) Sleef_##name##d2_u10
#endif

#define NXA_SLEEF_UNARY(name)                                       \
  extern "C" Floats NXA_SLEEF_FLOAT(name)(Floats);                  \
  extern "C" Doubles NXA_SLEEF_DOUBLE(name)(Doubles);               \
  inline Floats name(Floats a) { return NXA_SLEEF_FLOAT(name)(a); } \
  inline Doubles name(Doubles a) { return NXA_SLEEF_DOUBLE(name)(a); }
#define NXA_SLEEF_BINARY(name)                                                   \
  extern "C" Floats NXA_SLEEF_FLOAT(name)(Floats, Floats);                       \
  extern "C" Doubles NXA_SLEEF_DOUBLE(name)(Doubles, Doubles);                   \
  inline Floats name(Floats a, Floats b) { return NXA_SLEEF_FLOAT(name)(a, b); } \
  inline Doubles name(Doubles a, Doubles b) { return NXA_SLEEF_DOUBLE(name)(a, b); }

HWY_BEFORE_NAMESPACE();
namespace nxa::HWY_NAMESPACE {
namespace sleef {

using Floats = float __attribute__((vector_size(NXA_VECTOR_BYTES)));
using Doubles = double __attribute__((vector_size(NXA_VECTOR_BYTES)));

NXA_SLEEF_UNARY(exp)
NXA_SLEEF_UNARY(exp2)
NXA_SLEEF_UNARY(log)
NXA_SLEEF_UNARY(log2)
NXA_SLEEF_UNARY(log10)
NXA_SLEEF_UNARY(sin)
NXA_SLEEF_UNARY(cos)
NXA_SLEEF_UNARY(tan)
NXA_SLEEF_UNARY(tanh)
NXA_SLEEF_UNARY(sinh)
NXA_SLEEF_UNARY(cosh)
NXA_SLEEF_UNARY(asin)
NXA_SLEEF_UNARY(acos)
NXA_SLEEF_UNARY(atan)
NXA_SLEEF_UNARY(log1p)
NXA_SLEEF_UNARY(expm1)
NXA_SLEEF_UNARY(erf)
NXA_SLEEF_BINARY(pow)
NXA_SLEEF_BINARY(atan2)

}  // namespace sleef

namespace {

/// The `bytes` at `from`, padded with zeros.
template <class Vector>
HWY_INLINE Vector load(const std::byte* from, std::size_t bytes) {
  Vector vector{};
  std::memcpy(&vector, from, bytes);
  return vector;
}

template <class Vector>
HWY_INLINE Vector call(Vector (*function)(Vector), const std::byte* const* operands, std::size_t at,
                       std::size_t bytes) {
  return function(load<Vector>(operands[0] + at, bytes));
}

template <class Vector>
HWY_INLINE Vector call(Vector (*function)(Vector, Vector), const std::byte* const* operands,
                       std::size_t at, std::size_t bytes) {
  return function(load<Vector>(operands[0] + at, bytes), load<Vector>(operands[1] + at, bytes));
}

/// The last elements go through a padded vector, so that no result depends on its position.
template <class T, class Function, Function* function>
void map(const std::byte* const* operands, std::byte* result, std::int64_t count) {
  const std::size_t bytes = count * sizeof(T);
  std::size_t at = 0;
  for (; at + NXA_VECTOR_BYTES <= bytes; at += NXA_VECTOR_BYTES) {
    const auto vector = call(function, operands, at, NXA_VECTOR_BYTES);
    std::memcpy(result + at, &vector, NXA_VECTOR_BYTES);
  }
  if (at == bytes) return;
  const auto vector = call(function, operands, at, bytes - at);
  std::memcpy(result + at, &vector, bytes - at);
}

/// Replaces result `i` by `exact(i)` wherever `is_suspect(i)`, which seldom holds.
template <class T, class Suspect, class Exact>
HWY_FLATTEN void repair(T* results, std::int64_t count, Suspect is_suspect, Exact exact) {
  scalar::BitsOf<T> suspects = 0;
  for (std::int64_t i = 0; i < count; ++i) suspects |= is_suspect(i) ? 1 : 0;
  for (std::int64_t i = 0; suspects != 0 && i < count; ++i) {
    if (is_suspect(i)) results[i] = exact(i);
  }
}

template <class T, class Vector>
struct Kernels {
  using Unary = Vector(Vector);
  using Binary = Vector(Vector, Vector);
  static constexpr T largest = std::numeric_limits<T>::max();

  /// SLEEF overflows a little too early, in `pow` and in these.
  template <Unary* fast, T (*exact)(T)>
  static void growing(const std::byte* const* operands, std::byte* result, std::int64_t count) {
    map<T, Unary, fast>(operands, result, count);
    const T* a = elements_at<T>(operands[0]);
    T* out = elements_at<T>(result);
    repair(
        out, count, [=](std::int64_t i) { return std::abs(out[i]) > largest; },
        [=](std::int64_t i) { return exact(a[i]); });
  }

  static void exp(const std::byte* const* operands, std::byte* result, std::int64_t count) {
    if constexpr (std::same_as<T, float>) return map<T, Unary, sleef::exp>(operands, result, count);
    growing<sleef::exp, std::exp>(operands, result, count);
  }

  /// The power is at most 1, so that neither tail is lost.
  static Vector sigmoid(Vector a) {
    const Vector power = sleef::exp(a < 0 ? a : -a);
    return (a < 0 ? power : 1) / (1 + power);
  }

  static void copysign(const std::byte* const* operands, std::byte* result, std::int64_t count) {
    const T* a = elements_at<T>(operands[0]);
    const T* b = elements_at<T>(operands[1]);
    T* out = elements_at<T>(result);
    NXA_INDEPENDENT
    for (std::int64_t i = 0; i < count; ++i) out[i] = std::copysign(a[i], b[i]);
  }

  /// For a function that is its argument near 0. SLEEF halves that, and loses the smallest numbers.
  template <MapKernel kernel>
  static void odd(const std::byte* const* operands, std::byte* result, std::int64_t count) {
    kernel(operands, result, count);
    const T* a = elements_at<T>(operands[0]);
    T* out = elements_at<T>(result);
    repair(
        out, count, [=](std::int64_t i) { return (out[i] == 0) & (a[i] != 0); },
        [=](std::int64_t i) { return a[i]; });
  }

  /// A square is one multiplication, as in NumPy.
  static void pow(const std::byte* const* operands, std::byte* result, std::int64_t count) {
    const T* a = elements_at<T>(operands[0]);
    const T* b = elements_at<T>(operands[1]);
    T* out = elements_at<T>(result);
    scalar::BitsOf<T> others = 0;
    NXA_INDEPENDENT
    for (std::int64_t i = 0; i < count; ++i) {
      out[i] = a[i] * a[i];
      others |= b[i] == 2 ? 0 : 1;
    }
    if (others == 0) return;
    map<T, Binary, sleef::pow>(operands, result, count);
    repair(
        out, count, [=](std::int64_t i) { return (b[i] == 2) | (std::abs(out[i]) > largest); },
        [=](std::int64_t i) { return b[i] == 2 ? a[i] * a[i] : std::pow(a[i], b[i]); });
  }

  /// The plain formula is within 2 ulp, unless a square leaves the range of normal numbers.
  static void hypot(const std::byte* const* operands, std::byte* result, std::int64_t count) {
    const T* a = elements_at<T>(operands[0]);
    const T* b = elements_at<T>(operands[1]);
    T* out = elements_at<T>(result);
    NXA_INDEPENDENT
    for (std::int64_t i = 0; i < count; ++i) out[i] = std::sqrt(a[i] * a[i] + b[i] * b[i]);
    const T high = std::sqrt(largest) / 2;
    const auto is_extreme = [=](T side) {
      return (std::abs(side) > high) | ((std::abs(side) < 2 / high) & (side != 0));
    };
    repair(
        out, count, [=](std::int64_t i) { return is_extreme(a[i]) | is_extreme(b[i]); },
        [=](std::int64_t i) { return std::hypot(a[i], b[i]); });
  }

  static MapKernel find(MapOp op) {
    switch (op) {
      case MapOp::exp: return exp;
      case MapOp::exp2: return map<T, Unary, sleef::exp2>;
      case MapOp::log: return map<T, Unary, sleef::log>;
      case MapOp::log2: return map<T, Unary, sleef::log2>;
      case MapOp::log10: return map<T, Unary, sleef::log10>;
      case MapOp::sin: return map<T, Unary, sleef::sin>;
      case MapOp::cos: return map<T, Unary, sleef::cos>;
      case MapOp::tan: return odd<map<T, Unary, sleef::tan>>;
      case MapOp::tanh: return map<T, Unary, sleef::tanh>;
      case MapOp::sinh: return growing<sleef::sinh, std::sinh>;
      case MapOp::cosh: return growing<sleef::cosh, std::cosh>;
      case MapOp::asin: return map<T, Unary, sleef::asin>;
      case MapOp::acos: return map<T, Unary, sleef::acos>;
      case MapOp::atan: return map<T, Unary, sleef::atan>;
      case MapOp::log1p: return odd<growing<sleef::log1p, std::log1p>>;
      case MapOp::expm1: return growing<sleef::expm1, std::expm1>;
      case MapOp::erf: return map<T, Unary, sleef::erf>;
      case MapOp::sigmoid: return map<T, Unary, sigmoid>;
      case MapOp::copysign: return copysign;
      case MapOp::pow: return pow;
      case MapOp::atan2: return map<T, Binary, sleef::atan2>;
      case MapOp::hypot: return hypot;
      default: return nullptr;
    }
  }
};

MapKernel transcendental_kernel(MapOp op, Dtype dtype) {
  if (dtype == Dtype::float32) return Kernels<float, sleef::Floats>::find(op);
  return dtype == Dtype::float64 ? Kernels<double, sleef::Doubles>::find(op) : nullptr;
}

}  // namespace
}  // namespace nxa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nxa {

MapKernel find_transcendental_kernel(MapOp op, Dtype dtype) {
  return NXA_SIMD_CHOOSE(transcendental_kernel)(op, dtype);
}

}  // namespace nxa
#endif
