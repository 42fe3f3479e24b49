// Pipelines that between them need every kind of kernel, and the arrays that they work on.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "engine/device/placement.hpp"
#include "engine/execute.hpp"
#include "nxa/ops.hpp"
#include "nxa/pipeline.hpp"
#include "ops/state.hpp"
#include "support/random.hpp"

namespace nxa::test {

/// Any bits at all, so floats are of every size, and some are infinite or NaN.
inline Array random_bits(Random& random, Dtype dtype, const Dims& shape) {
  Array array(dtype, shape);
  const Claim claim(array.buffer());
  const std::vector<std::byte> bytes = random.bytes(array.buffer().size());
  std::ranges::copy(bytes, claim.writable_bytes().data());
  return array;
}

/// As `to`, for a device that need not have a name.
inline Expr moved_to(const Expr& a, Device device) {
  return ops::computed("to", graph::to(node_of(a), device));
}

struct KernelCase {
  Dtype dtype;
  std::string_view pipeline;  ///< Of `x` and `y`, both [6, 35, 20], and of the indices `i`.
  enum Values { any_bits, small_integers } values = any_bits;

  /// Relative. With 0, the result has the host's bits, but for those of a NaN.
  double tolerance = 0;

  [[nodiscard]] Expr on(Device device) const {
    Random random(1);
    const auto operand = [&]() -> Expr {
      const Dims shape{6, 35, 20};
      if (values == any_bits) return random_bits(random, dtype, shape);
      return evaluate(
          cast(Expr(random_bits(random, Dtype::int4, shape)), dtype, Overflow::saturate));
    };
    const Expr x = moved_to(operand(), device);
    const Expr y = operand();
    const Expr i = evaluate(Expr(random_bits(random, Dtype::int8, {6, 9, 20})) % 70 - 35);
    return Pipeline(std::string(pipeline), {"y", "i"}).apply(x, {{"y", y}, {"i", i}});
  }
};

inline constexpr KernelCase kernel_cases[] = {
    {Dtype::complex128, "x[::-2, 3:30:4] | permute(2, 0, 1) | reshape(-1) | x[5::3]"},
    {Dtype::int16, "reshape(2, 3, 5, 7, 2, 2, 5) | x + flip(x, [0, 2, 4, 6]) | max(1, 3, 5)"},
    {Dtype::uint4, "x[..., 1:9] | bitcast(uint32) | bitcast(bit) | x[..., 3::2]"},
    {Dtype::uint8, "cat(x, y, pad(x[:2, 1:], [[0, 0], [1, 0], [0, 0]], value=7)) | x[::2, 3] = 9"},
    {Dtype::float32, "sqrt(x * x + 1) / y - recip(abs(-x))"},
    {Dtype::float16, "maximum(x, y) * 0.5 + minimum(x, y) - sign(x)"},
    {Dtype::float64, "round(x / 2) + floor(y / 3) * ceil(x / 5) - trunc(x / 3) + x // y + x % y",
     KernelCase::small_integers},
    {Dtype::bfloat16,
     "where(isnan(x) or (isinf(y) xor not isfinite(x)) and x != y, x, fmod(x, y))"},
    {Dtype::int8, "x // y + x % y * idiv(x, y) - fmod(x, y) + abs(x) * sign(y) + (x <= y)"},
    {Dtype::int64, "bitxor(bitor(x << y % 70, x >> y % 70), bitand(bitnot(-x), x ** (y % 5)))"},
    {Dtype::uint16, "x * y + x // y + maximum(x, y) - minimum(x, y) + (x >> y % 20) + (x == y)"},
    {Dtype::complex64, "where(isfinite(x) and x != y, conj(x) * y - x / y, recip(-x) + 2j)",
     KernelCase::small_integers},
    {Dtype::float32, "exp(x) + exp2(x) + log(x * x + 1) + log2(x + 9) + log10(x + 9) + 2 + sin(x)",
     KernelCase::small_integers, 1e-6},
    {Dtype::float64,
     "cos(x) + tan(x) ** 2 + tanh(x) + atan2(x, y) + 9 + 1.5 ** x + abs(x + y * 1j)",
     KernelCase::small_integers, 1e-14},
    {Dtype::float32,
     "sinh(x) + cosh(x) * 2 + asin(x / 9) + acos(x / 9) + atan(y) + log1p(x + 9) + expm1(y) + "
     "erf(x) + "
     "sigmoid(y) + copysign(x, y) + 20",
     KernelCase::small_integers, 1e-6},
    {Dtype::float32, "hypot(x * 1e30, y * 1e30) / 1e30 + degrees(radians(x + 20))",
     KernelCase::small_integers, 1e-6},
    {Dtype::float64,
     "cast(e4m3, overflow=saturate) | cast(int4, overflow=warn) | cast(c64) | cast(bit)"},
    {Dtype::float32,
     "cast(e5m2, overflow=warn) | cast(f32) | x * 0.25 | cast(int16, overflow=warn) | cast(f16) | "
     "sum(2)"},
    {Dtype::uint32, "threefry(x[..., :2], y[0, 0, :2])"},
    {Dtype::int8, "[sum(1), sum(x[:, ::-1], 1)] | sum"},
    {Dtype::uint64, "prod(bitor(x, 1), 0, 2)"},
    {Dtype::float32, "where(x == 3, nan, x) | mean(0, 1, skipna=true)", KernelCase::small_integers},
    {Dtype::complex128, "sum(x + y * 1j, 2)", KernelCase::small_integers},
    {Dtype::float64, "std(x + 1e12, 1, 2, ddof=1)", KernelCase::small_integers, 1e-14},
    {Dtype::float64, "prod(x + 0.5, 2)", KernelCase::small_integers, 1e-14},
    {Dtype::float16, "[min(0), min(0, skipna=true)]"},
    {Dtype::float8_e5m2, "[argmax(0), argmax(x[::-1], 0)]"},
    {Dtype::int4, "argmin"},
    {Dtype::bit, "[any(0), all(0)]"},
    {Dtype::float32, "cumsum", KernelCase::small_integers},
    {Dtype::int32, "transpose | cumprod(2)"},
    {Dtype::float64, "reshape(-1, 3) | cumprod(1) | cumsum(0)", KernelCase::small_integers},
    {Dtype::float32, "x @ permute(y[:1], 0, 2, 1)", KernelCase::small_integers},
    {Dtype::int16, "reshape(-1, 70) | transpose @ x"},
    {Dtype::complex64, "(x + y * 1j)[0] @ y[0, 0]", KernelCase::small_integers},
    {Dtype::complex64, "gather(i, axis=1) | take([4, -1, 4], axis=2)"},
    {Dtype::int64, "flatten | broadcast(40, 4200) | flatten | take(x[:999] % 168000)"},
    {Dtype::int64, "broadcast(40, 6, 35, 20) | reshape(-1, 20) | gather(x[:9] % 8400)"},
    {Dtype::int16, "scatter(i, y[:, :9], axis=1) | scatter(i, 1000, axis=1, mode=add)"},
    {Dtype::float32, "unfold([3, 2], step=2, pad=1) | fold([3, 2], output=[35, 20], step=2, pad=1)",
     KernelCase::small_integers},
};

inline PlanSummary plan_of(const Expr& expr, const Options& options = {}) {
  return summarize_plan(node_of(expr), {.in_memory = true}, options);
}

}  // namespace nxa::test
