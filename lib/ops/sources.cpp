// The operations that make an array from nothing.
#include <cmath>

#include "base/fail.hpp"
#include "nxa/ops.hpp"
#include "ops/arguments.hpp"
#include "ops/map.hpp"

namespace nxa {
namespace {

using ops::Integer;
using ops::Number;

Expr filled(std::string_view name, const Dims& shape, const Expr& value, Dtype dtype) {
  check_shape(shape);
  return ops::computed(name, ops::stored_as(name, value, dtype, shape));
}

const Number& real_argument(std::string_view param, const Expr& value) {
  const ops::Literal* literal = ops::literal_of(value);
  if (literal == nullptr || value.rank() != 0 || literal->kind() == Kind::complex ||
      !std::isfinite(ops::real_of(literal->numbers[0]))) {
    ops::fail_in(param, "arange: {} must be one finite, real number", param);
  }
  return literal->numbers[0];
}

[[noreturn]] void fail_too_long() { fail("arange: the range passes the limit of 2^53 elements"); }

/// `first + i * step` for each `i` below `count`, in the dtype of `Value`.
template <class Value>
Expr progression(std::int64_t count, Value first, Value step) {
  Expr values = cast(ops::computed("arange", graph::iota({count})), Expr(first).dtype());
  if (step != 1) values = values * step;
  return first == 0 && step > 0 ? values : values + first;
}

Expr integer_range(Integer start, Integer stop, Integer step, Dtype dtype) {
  using Unsigned = __uint128_t;  // Holds the distance between any two integers.
  Unsigned count = 0;
  if (step > 0 && stop > start) count = (Unsigned(stop) - Unsigned(start) - 1) / Unsigned(step) + 1;
  if (step < 0 && stop < start)
    count = (Unsigned(start) - Unsigned(stop) - 1) / -Unsigned(step) + 1;
  if (count > Unsigned(max_elements)) fail_too_long();
  const bool stays_integer = kind_of(dtype) == Kind::integer;
  if (count > 0) {
    const auto last = static_cast<Integer>(Unsigned(start) + (count - 1) * Unsigned(step));
    ops::check_fits("arange", {{2}, {start, last}}, stays_integer ? dtype : Dtype::int64);
  }
  // Every value fits, so arithmetic that wraps at 64 bits gets it right.
  const Expr values =
      progression(static_cast<std::int64_t>(count), static_cast<std::int64_t>(start),
                  static_cast<std::int64_t>(step));
  return cast(values, dtype, stays_integer ? Overflow::wrap : Overflow::error);
}

Expr float_range(double start, double stop, double step, Dtype dtype) {
  const bool is_empty = step > 0 ? stop <= start : stop >= start;
  const double count = is_empty ? 0 : std::max(1.0, std::ceil((stop - start) / step));
  if (count > static_cast<double>(max_elements)) fail_too_long();
  // NumPy steps by the distance between the first two values, which is rounded.
  const double distance = count > 1 ? (start + step) - start : 1;
  return cast(progression(static_cast<std::int64_t>(count), start, distance), dtype);
}

}  // namespace

Expr zeros(const Dims& shape, Dtype dtype) { return filled("zeros", shape, 0, dtype); }
Expr ones(const Dims& shape, Dtype dtype) { return filled("ones", shape, 1, dtype); }

Expr full(const Dims& shape, const Expr& value, std::optional<Dtype> dtype) {
  return filled("full", shape, value, dtype.value_or(value.dtype()));
}

Expr arange(const Expr& start, const Expr& stop, const Expr& step, std::optional<Dtype> dtype) {
  const Number& from = real_argument("start", start);
  const Number& until = real_argument("stop", stop);
  const Number& by = real_argument("step", step);
  if (ops::real_of(by) == 0) ops::fail_in("step", "arange: the step is 0");
  const Expr values = ops::Literal{{3}, {from, until, by}}.kind() == Kind::floating
                          ? float_range(ops::real_of(from), ops::real_of(until), ops::real_of(by),
                                        dtype.value_or(Dtype::float64))
                          : integer_range(ops::integer_of(from), ops::integer_of(until),
                                          ops::integer_of(by), dtype.value_or(Dtype::int64));
  return ops::computed("arange", node_of(values));
}

}  // namespace nxa
