// Complex arithmetic, with NumPy's results for zeros, infinities and NaN.

#include <cmath>
#include <complex>
#include <limits>
#include <numbers>

#include "array/dtype.hpp"
#include "kernels/elementwise_families.hpp"
#include "kernels/loops.hpp"
#include "kernels/scalar_math.hpp"

namespace nxa {
namespace {

using scalar::multiply;

template <class T>
constexpr T not_a_number = std::numeric_limits<T>::quiet_NaN();

template <class T>
bool is_infinite(std::complex<T> a) {
  return std::isinf(a.real()) || std::isinf(a.imag());
}

template <class T>
bool is_finite(std::complex<T> a) {
  return std::isfinite(a.real()) && std::isfinite(a.imag());
}

double magnitude(std::complex<double> a) { return std::abs(a); }

/// The squares of floats neither overflow nor underflow in double.
float magnitude(std::complex<float> a) {
  const double real = a.real();
  const double imag = a.imag();
  const auto root = float(std::sqrt(real * real + imag * imag));
  return is_infinite(a) ? std::numeric_limits<float>::infinity() : root;
}

template <class T>
std::complex<T> sign(std::complex<T> a) {
  const bool infinite_real = std::isinf(a.real());
  const bool infinite_imag = std::isinf(a.imag());
  if (infinite_real && infinite_imag) return {not_a_number<T>, not_a_number<T>};
  if (infinite_real) return {scalar::sign(a.real()), 0};
  if (infinite_imag) return {0, scalar::sign(a.imag())};
  T length = magnitude(a);
  if (length == 0) return 0;
  if (std::isinf(length)) {
    a /= T(2);
    length = magnitude(a);
  }
  return a / length;
}

/// Smith's method, which avoids squaring the divisor.
template <class T>
std::complex<T> divide(std::complex<T> a, std::complex<T> b) {
  if (b == T(0)) return a / T(0);
  if (std::abs(b.real()) >= std::abs(b.imag())) {
    const T ratio = b.imag() / b.real();
    const T scale = 1 / (b.real() + b.imag() * ratio);
    return {(a.real() + a.imag() * ratio) * scale, (a.imag() - a.real() * ratio) * scale};
  }
  const T ratio = b.real() / b.imag();
  const T scale = 1 / (b.imag() + b.real() * ratio);
  return {(a.real() * ratio + a.imag()) * scale, (a.imag() * ratio - a.real()) * scale};
}

template <class T>
std::complex<T> reciprocal(std::complex<T> a) {
  if (std::abs(a.imag()) <= std::abs(a.real())) {
    const T ratio = a.imag() / a.real();
    return std::complex<T>(1, -ratio) / (a.real() + a.imag() * ratio);
  }
  const T ratio = a.real() / a.imag();
  return std::complex<T>(ratio, -1) / (a.real() * ratio + a.imag());
}

template <class T>
std::complex<T> whole_power(std::complex<T> base, int exponent) {
  if (exponent == 1) return base;
  if (exponent == 2) return multiply(base, base);
  if (exponent == 3) return multiply(base, multiply(base, base));
  std::complex<T> result = 1;
  for (int bits = std::abs(exponent); bits != 0; bits >>= 1, base = multiply(base, base)) {
    if (bits & 1) result = multiply(result, base);
  }
  return exponent < 0 ? divide<T>(1, result) : result;
}

template <class T>
std::complex<T> power(std::complex<T> a, std::complex<T> b) {
  if (b == T(0)) return 1;
  if (a == T(0)) return b.real() > 0 ? 0 : std::complex<T>(not_a_number<T>, not_a_number<T>);
  const bool is_whole = b.imag() == 0 && b.real() == std::trunc(b.real());
  return is_whole && std::abs(b.real()) < 100 ? whole_power(a, int(b.real())) : std::pow(a, b);
}

/// Scaling the real part by log(2) would lose as many bits as its whole part has.
template <class T>
std::complex<T> power_of_two(std::complex<T> a) {
  const T length = std::exp2(a.real());
  if (!std::isnormal(length) || !is_finite(a)) return std::exp(a * std::numbers::ln2_v<T>);
  return std::complex<T>(std::polar<double>(length, a.imag() * std::numbers::ln2));
}

template <class T, class Function>
void map(const std::byte* const* operands, std::byte* result, std::int64_t count) {
  using C = std::complex<T>;
  // Compilers vectorise loads and stores of the parts, but not of whole std::complex objects.
  const auto load = [](const T* parts, std::int64_t i) {
    return C(parts[2 * i], parts[2 * i + 1]);
  };
  const auto store = [result]<class Result>(std::int64_t i, Result value) {
    if constexpr (std::same_as<Result, C>) {
      elements_at<T>(result)[2 * i] = value.real();
      elements_at<T>(result)[2 * i + 1] = value.imag();
    } else {
      elements_at<Result>(result)[i] = value;
    }
  };
  const T* a = elements_at<T>(operands[0]);
  if constexpr (std::invocable<Function, C>) {
    NXA_INDEPENDENT
    for (std::int64_t i = 0; i < count; ++i) store(i, Function()(load(a, i)));
  } else {
    const T* b = elements_at<T>(operands[1]);
    NXA_INDEPENDENT
    for (std::int64_t i = 0; i < count; ++i) store(i, Function()(load(a, i), load(b, i)));
  }
}

template <class T, class Function>
MapKernel kernel(Function /*function*/) {
  return map<T, Function>;
}

template <class T>
MapKernel complex_kernel(MapOp op) {
  using C = std::complex<T>;
  switch (op) {
    case MapOp::neg: return kernel<T>([](C a) { return -a; });
    case MapOp::abs: return kernel<T>([](C a) { return magnitude(a); });
    case MapOp::sign: return kernel<T>([](C a) { return sign(a); });
    case MapOp::recip: return kernel<T>([](C a) { return reciprocal(a); });
    case MapOp::sqrt: return kernel<T>([](C a) { return std::sqrt(a); });
    case MapOp::exp: return kernel<T>([](C a) { return std::exp(a); });
    case MapOp::exp2: return kernel<T>([](C a) { return power_of_two(a); });
    case MapOp::log: return kernel<T>([](C a) { return std::log(a); });
    case MapOp::log2: return kernel<T>([](C a) { return std::log(a) * std::numbers::log2e_v<T>; });
    case MapOp::log10:
      return kernel<T>([](C a) { return std::log(a) * std::numbers::log10e_v<T>; });
    case MapOp::sin: return kernel<T>([](C a) { return std::sin(a); });
    case MapOp::cos: return kernel<T>([](C a) { return std::cos(a); });
    case MapOp::tan: return kernel<T>([](C a) { return std::tan(a); });
    case MapOp::tanh: return kernel<T>([](C a) { return std::tanh(a); });
    case MapOp::sinh: return kernel<T>([](C a) { return std::sinh(a); });
    case MapOp::cosh: return kernel<T>([](C a) { return std::cosh(a); });
    case MapOp::asin: return kernel<T>([](C a) { return std::asin(a); });
    case MapOp::acos: return kernel<T>([](C a) { return std::acos(a); });
    case MapOp::atan: return kernel<T>([](C a) { return std::atan(a); });
    case MapOp::isnan: return kernel<T>([](C a) { return std::isunordered(a.real(), a.imag()); });
    case MapOp::isinf: return kernel<T>([](C a) { return is_infinite(a); });
    case MapOp::isfinite: return kernel<T>([](C a) { return is_finite(a); });
    case MapOp::conj: return kernel<T>([](C a) { return std::conj(a); });
    case MapOp::angle: return kernel<T>([](C a) { return std::arg(a); });
    case MapOp::add: return kernel<T>([](C a, C b) { return a + b; });
    case MapOp::sub: return kernel<T>([](C a, C b) { return a - b; });
    case MapOp::mul: return kernel<T>([](C a, C b) { return multiply(a, b); });
    case MapOp::div: return kernel<T>([](C a, C b) { return divide(a, b); });
    case MapOp::pow: return kernel<T>([](C a, C b) { return power(a, b); });
    case MapOp::equal: return kernel<T>([](C a, C b) { return a == b; });
    case MapOp::not_equal: return kernel<T>([](C a, C b) { return a != b; });
    default: return nullptr;
  }
}

}  // namespace

MapKernel find_complex_kernel(MapOp op, Dtype dtype) {
  if (dtype == Dtype::complex64) return complex_kernel<float>(op);
  return dtype == Dtype::complex128 ? complex_kernel<double>(op) : nullptr;
}

}  // namespace nxa
