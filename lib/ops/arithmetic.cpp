// Arithmetic, logic and bit operations on two operands.
#include <limits>
#include <optional>

#include "base/fail.hpp"
#include "nxa/ops.hpp"
#include "ops/map.hpp"

namespace nxa {
namespace {

using ops::Map;

Expr real_arithmetic(std::string_view name, MapOp op, const Expr& a, const Expr& b) {
  return Map(name, {a, b}).up_to(Kind::floating).arithmetic().apply(op);
}

Expr logic(std::string_view name, MapOp op, const Expr& a, const Expr& b) {
  return Map(name, {a, b}).up_to(Kind::boolean).apply(op);
}

Expr bitwise(std::string_view name, MapOp on_integers, MapOp on_booleans, const Expr& a,
             const Expr& b) {
  Map map(name, {a, b});
  return map.apply(map.up_to(Kind::integer).kind() == Kind::boolean ? on_booleans : on_integers);
}

Expr shift(std::string_view name, MapOp op, const Expr& a, const Expr& b) {
  return Map(name, {a, b}).up_to(Kind::integer).arithmetic().apply(op);
}

/// C's pow(base, 0.5), which unlike sqrt gives +0 for -0 and +inf for -inf.
NodePtr half_power(const Map& map, const NodePtr& base) {
  NodePtr root = graph::map(MapOp::sqrt, {base});
  if (map.kind() == Kind::complex) return root;
  constexpr double inf = std::numeric_limits<double>::infinity();
  const NodePtr is_lowest = graph::map(MapOp::equal, {base, map.input(-inf)});
  return graph::map(MapOp::where, {is_lowest, map.input(inf), graph::map(MapOp::abs, {root})});
}

/// The powers that have a cheaper form, which is also correctly rounded.
std::optional<Expr> simple_power(const Map& map, double exponent) {
  if (exponent == 1) return map.unchanged();
  const NodePtr base = map.input(map.operand(0));
  if (exponent == 2) return map.result(graph::map(MapOp::mul, {base, base}));
  if (exponent == -1) return map.result(graph::map(MapOp::recip, {base}));
  if (exponent == 0.5) return map.result(half_power(map, base));
  return std::nullopt;
}

void check_exponents(const ops::Literal& exponents) {
  for (const ops::Number& number : exponents.numbers) {
    if (const ops::Integer exponent = ops::integer_of(number); exponent < 0) {
      fail("pow: an integer cannot take the negative power {0}; write {0}.0", exponent);
    }
  }
}

}  // namespace

Expr operator+(const Expr& a, const Expr& b) {
  return Map("add", {a, b}).arithmetic().with(ops::Effect::adds).apply(MapOp::add);
}

Expr operator-(const Expr& a, const Expr& b) {
  return Map("sub", {a, b}).arithmetic().with(ops::Effect::adds).apply(MapOp::sub);
}

Expr operator*(const Expr& a, const Expr& b) {
  return Map("mul", {a, b}).arithmetic().apply(MapOp::mul);
}

Expr operator/(const Expr& a, const Expr& b) {
  return Map("div", {a, b}).floating().apply(MapOp::div);
}

Expr pow(const Expr& a, const Expr& b) {
  Map map("pow", {a, b});
  map.arithmetic();
  if (const ops::Literal* exponents = ops::literal_of(b)) {
    if (map.kind() == Kind::integer) check_exponents(*exponents);
    if (b.rank() == 0 && exponents->kind() != Kind::complex) {
      if (auto power = simple_power(map, ops::real_of(exponents->numbers[0]))) return *power;
    }
  }
  return map.apply(MapOp::pow);
}

Expr floordiv(const Expr& a, const Expr& b) {
  return real_arithmetic("floordiv", MapOp::floordiv, a, b);
}

Expr operator%(const Expr& a, const Expr& b) { return real_arithmetic("mod", MapOp::mod, a, b); }
Expr idiv(const Expr& a, const Expr& b) { return real_arithmetic("idiv", MapOp::idiv, a, b); }
Expr fmod(const Expr& a, const Expr& b) { return real_arithmetic("fmod", MapOp::fmod, a, b); }

Expr atan2(const Expr& a, const Expr& b) {
  return Map("atan2", {a, b}).up_to(Kind::floating).floating().apply(MapOp::atan2);
}

Expr hypot(const Expr& a, const Expr& b) {
  return Map("hypot", {a, b})
      .up_to(Kind::floating)
      .floating()
      .with(ops::Effect::adds)
      .apply(MapOp::hypot);
}

Expr copysign(const Expr& a, const Expr& b) {
  return Map("copysign", {a, b}).up_to(Kind::floating).floating().apply(MapOp::copysign);
}

Expr logical_and(const Expr& a, const Expr& b) { return logic("and", MapOp::logical_and, a, b); }
Expr logical_or(const Expr& a, const Expr& b) { return logic("or", MapOp::logical_or, a, b); }
Expr logical_xor(const Expr& a, const Expr& b) { return logic("xor", MapOp::logical_xor, a, b); }

Expr operator&(const Expr& a, const Expr& b) {
  return bitwise("bitand", MapOp::bit_and, MapOp::logical_and, a, b);
}

Expr operator|(const Expr& a, const Expr& b) {
  return bitwise("bitor", MapOp::bit_or, MapOp::logical_or, a, b);
}

Expr operator^(const Expr& a, const Expr& b) {
  return bitwise("bitxor", MapOp::bit_xor, MapOp::logical_xor, a, b);
}

Expr operator<<(const Expr& a, const Expr& b) { return shift("<<", MapOp::shift_left, a, b); }
Expr operator>>(const Expr& a, const Expr& b) { return shift(">>", MapOp::shift_right, a, b); }

}  // namespace nxa
