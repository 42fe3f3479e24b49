#include "pipeline/constant.hpp"

#include <algorithm>
#include <cmath>
#include <compare>
#include <utility>

#include "array/axes.hpp"
#include "base/fail.hpp"
#include "ops/map.hpp"

namespace nxa::pipeline {
namespace {

using ops::Integer;
using ops::Number;
using Complex = std::complex<double>;
using Unsigned = __uint128_t;

[[noreturn]] void fail_overflow() {
  fail("this integer constant passes the limit of 2^127; make an operand a float");
}

[[noreturn]] void fail_zero_division() { fail("a constant is divided by zero; write inf or nan"); }

/// Keeps out the lowest integer too, so that every one can be negated.
Integer unless_overflow(bool overflowed, const Integer& result) {
  if (overflowed || result == ops::lowest_integer) fail_overflow();
  return result;
}

Integer plus(Integer a, Integer b) {
  Integer sum = 0;
  return unless_overflow(__builtin_add_overflow(a, b, &sum), sum);
}

Unsigned magnitude(Integer value) { return static_cast<Unsigned>(value < 0 ? -value : value); }

Integer times(Integer a, Integer b) {
  if (b != 0 && magnitude(a) > Unsigned(ops::highest_integer) / magnitude(b)) fail_overflow();
  return a * b;
}

template <class Value, class Multiply>
Value power_by_squaring(Value base, Integer exponent, Multiply multiply) {
  Value result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = multiply(result, base);
    if (exponent > 1) base = multiply(base, base);
  }
  return result;
}

/// `a / b`, rounded once: long division to 64 bits, the last of which also notes a remainder.
double true_quotient(Integer a, Integer b) {
  const Unsigned divisor = magnitude(b);
  Unsigned quotient = magnitude(a) / divisor;
  Unsigned remainder = magnitude(a) % divisor;
  int scale = 0;
  for (; remainder != 0 && quotient >> 63 == 0; --scale) {
    remainder *= 2;
    quotient = 2 * quotient + remainder / divisor;
    remainder %= divisor;
  }
  const double size = std::ldexp(static_cast<double>(quotient | Unsigned(remainder != 0)), scale);
  return (a < 0) == (b < 0) ? size : -size;
}

Integer shifted(std::string_view symbol, Integer a, Integer count) {
  if (count < 0) fail("{}: a constant cannot shift by the negative count {}", symbol, count);
  if (symbol == ">>") return a >> std::min<Integer>(count, 127);
  return a == 0 ? 0 : times(a, power_by_squaring(Integer{2}, count, times));
}

Number on_complex(std::string_view symbol, Complex a, Complex b) {
  if (symbol == "+") return a + b;
  if (symbol == "-") return a - b;
  if (symbol == "*") return a * b;
  if (symbol == "/") {
    if (b == 0.0) fail_zero_division();
    return a / b;
  }
  if (symbol != "**") fail("{}: takes real numbers, not complex ones", symbol);
  if (a == 0.0 && (b.real() < 0 || b.imag() != 0)) fail_zero_division();
  const double exponent = std::abs(b.real());
  if (b.imag() != 0 || exponent != std::floor(exponent) || exponent > 100) {
    return a == 0.0 ? Complex() : std::pow(a, b);
  }
  const Complex power = power_by_squaring(a, static_cast<Integer>(exponent), std::multiplies());
  return b.real() < 0 ? 1.0 / power : power;
}

Number float_power(double a, double b) {
  if (!std::isfinite(a) || !std::isfinite(b)) return std::pow(a, b);
  if (a == 0 && b < 0) fail_zero_division();
  if (a < 0 && b != std::floor(b)) return on_complex("**", a, b);
  const double power = std::pow(a, b);
  if (std::isinf(power)) fail("{} ** {} passes the range of float64; write inf", a, b);
  return power;
}

Number on_floats(std::string_view symbol, double a, double b) {
  if (symbol == "+") return a + b;
  if (symbol == "-") return a - b;
  if (symbol == "*") return a * b;
  if (symbol == "**") return float_power(a, b);
  if (b == 0) fail_zero_division();
  if (symbol == "/") return a / b;
  const double toward_zero = std::fmod(a, b);
  const bool steps_down = toward_zero != 0 && (toward_zero < 0) != (b < 0);
  if (symbol == "%") return steps_down ? toward_zero + b : std::copysign(toward_zero, b);
  const double quotient = std::round((a - toward_zero) / b - (steps_down ? 1 : 0));
  return quotient == 0 ? std::copysign(0.0, a / b) : quotient;
}

Number on_integers(std::string_view symbol, Integer a, Integer b) {
  if (symbol == "+") return plus(a, b);
  if (symbol == "-") return plus(a, -b);
  if (symbol == "*") return times(a, b);
  if (symbol == "<<" || symbol == ">>") return shifted(symbol, a, b);
  if (symbol == "**") {
    if (b < 0) return float_power(static_cast<double>(a), static_cast<double>(b));
    return power_by_squaring(a, b, times);
  }
  if (b == 0) fail_zero_division();
  if (symbol == "/") return true_quotient(a, b);
  const bool steps_down = a % b != 0 && (a < 0) != (b < 0);
  if (symbol == "%") return a % b + (steps_down ? b : 0);
  return a / b - (steps_down ? 1 : 0);
}

/// By exact value, also between an integer and a float.
std::partial_ordering order_of(const Number& a, const Number& b) {
  const std::partial_ordering rounded = ops::real_of(a) <=> ops::real_of(b);
  if (std::is_neq(rounded) || (a.index() == b.index() && ops::kind_of(a) == Kind::floating)) {
    return rounded;
  }
  // One is an integer, and both round to the same float, so the other is whole too.
  const auto exact_magnitude = [](const Number& number) {
    const double* real = std::get_if<double>(&number);
    return real != nullptr ? Unsigned(std::abs(*real)) : magnitude(ops::integer_of(number));
  };
  const std::strong_ordering by_size = exact_magnitude(a) <=> exact_magnitude(b);
  return ops::real_of(a) < 0 ? 0 <=> by_size : by_size;
}

bool compared(std::string_view symbol, const Number& a, const Number& b) {
  if (std::max(ops::kind_of(a), ops::kind_of(b)) == Kind::complex) {
    if (symbol != "==" && symbol != "!=") fail("{}: complex numbers have no order", symbol);
    return (ops::complex_of(a) == ops::complex_of(b)) == (symbol == "==");
  }
  const std::partial_ordering order = order_of(a, b);
  if (symbol == "==") return std::is_eq(order);
  if (symbol == "!=") return std::is_neq(order);
  if (symbol == "<") return std::is_lt(order);
  if (symbol == ">") return std::is_gt(order);
  return symbol == "<=" ? std::is_lteq(order) : std::is_gteq(order);
}

bool boolean_of(std::string_view symbol, const Number& number) {
  if (ops::kind_of(number) != Kind::boolean) fail("{}: takes booleans, not numbers", symbol);
  return std::get<bool>(number);
}

Number combined(std::string_view symbol, const Number& a, const Number& b) {
  if (symbol == "and" || symbol == "or" || symbol == "xor") {
    const int count = int{boolean_of(symbol, a)} + int{boolean_of(symbol, b)};
    return symbol == "or" ? count > 0 : count == (symbol == "and" ? 2 : 1);
  }
  if (symbol == "<" || symbol == ">" || symbol.ends_with('=')) return compared(symbol, a, b);
  const Kind kind = std::max(ops::kind_of(a), ops::kind_of(b));
  if (kind <= Kind::integer) return on_integers(symbol, ops::integer_of(a), ops::integer_of(b));
  if (symbol == "<<" || symbol == ">>") fail("{}: takes integers or booleans", symbol);
  if (kind == Kind::floating) return on_floats(symbol, ops::real_of(a), ops::real_of(b));
  return on_complex(symbol, ops::complex_of(a), ops::complex_of(b));
}

Number prefixed(std::string_view symbol, const Number& a) {
  if (symbol == "not") return !boolean_of(symbol, a);
  const auto signed_as = [&](auto value) { return Number(symbol == "-" ? -value : value); };
  if (ops::kind_of(a) == Kind::complex) return signed_as(ops::complex_of(a));
  if (ops::kind_of(a) == Kind::floating) return signed_as(ops::real_of(a));
  return signed_as(ops::integer_of(a));
}

}  // namespace

ops::Literal fold(std::string_view symbol, ops::Literal a) {
  for (Number& number : a.numbers) number = prefixed(symbol, number);
  return a;
}

ops::Literal fold(std::string_view symbol, const ops::Literal& a, const ops::Literal& b) {
  ops::Literal result{.shape = ops::common_shape(symbol, a.shape, b.shape)};
  const Dims a_strides = layout_after(Layout(a.shape), Broadcast{result.shape})->strides();
  const Dims b_strides = layout_after(Layout(b.shape), Broadcast{result.shape})->strides();
  for_each_index(result.shape, [&](const Dims& index) {
    result.numbers.push_back(
        combined(symbol, a.numbers[dot(index, a_strides)], b.numbers[dot(index, b_strides)]));
  });
  return result;
}

}  // namespace nxa::pipeline
