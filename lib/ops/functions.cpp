// The elementwise operations with one operand.
#include <numbers>

#include "nxa/ops.hpp"
#include "ops/map.hpp"

namespace nxa {
namespace {

using ops::Map;

Expr float_function(std::string_view name, MapOp op, const Expr& a) {
  return Map(name, {a}).floating().apply(op);
}

Expr real_function(std::string_view name, MapOp op, const Expr& a) {
  return Map(name, {a}).up_to(Kind::floating).floating().apply(op);
}

/// The factor is not rounded to a 16-bit dtype, as a weak number would be.
Expr converted_angle(std::string_view name, const Expr& a, double factor) {
  Map map(name, {a});
  const NodePtr angle = map.up_to(Kind::floating).floating().input(a);
  const NodePtr factors = node_of(full(a.shape(), factor, graph::dtype_of(angle)));
  return map.result(graph::map(MapOp::mul, {angle, factors}));
}

Expr rounding(std::string_view name, MapOp op, const Expr& a) {
  Map map(name, {a});
  map.with(ops::Effect::represents);
  return map.up_to(Kind::floating).kind() == Kind::floating ? map.apply(op) : map.unchanged();
}

Expr classification(std::string_view name, MapOp op, const Expr& a) {
  // These tell of missing values, and so have none.
  const ops::Notes notes = ops::notes_after(a, ops::Effect::transforms);
  if (kind_of(a.dtype()) >= Kind::floating) {
    return ops::computed(name, graph::map(op, {Map(name, {a}).input(a)}), notes);
  }
  // Not a constant, so that the operand is still read, and a pipe drained.
  const Expr values = ops::literal_of(a) != nullptr ? a : bare(a);
  // NOLINTNEXTLINE(misc-redundant-expression)
  const Expr never = values < values;
  const Expr is_nan = ops::missing_of(a).value_or(never);
  const Expr result = op == MapOp::isinf ? never : op == MapOp::isnan ? is_nan : !is_nan;
  return ops::computed(name, node_of(result), notes);
}

}  // namespace

Expr operator+(const Expr& a) { return Map("+", {a}).arithmetic().unchanged(); }
Expr operator-(const Expr& a) { return Map("neg", {a}).arithmetic().apply(MapOp::neg); }
Expr abs(const Expr& a) { return Map("abs", {a}).arithmetic().apply(MapOp::abs); }
Expr sign(const Expr& a) { return Map("sign", {a}).arithmetic().apply(MapOp::sign); }

Expr recip(const Expr& a) { return float_function("recip", MapOp::recip, a); }
Expr sqrt(const Expr& a) { return float_function("sqrt", MapOp::sqrt, a); }
Expr exp(const Expr& a) { return float_function("exp", MapOp::exp, a); }
Expr exp2(const Expr& a) { return float_function("exp2", MapOp::exp2, a); }
Expr log(const Expr& a) { return float_function("log", MapOp::log, a); }
Expr log2(const Expr& a) { return float_function("log2", MapOp::log2, a); }
Expr log10(const Expr& a) { return float_function("log10", MapOp::log10, a); }
Expr sin(const Expr& a) { return float_function("sin", MapOp::sin, a); }
Expr cos(const Expr& a) { return float_function("cos", MapOp::cos, a); }
Expr tan(const Expr& a) { return float_function("tan", MapOp::tan, a); }
Expr tanh(const Expr& a) { return float_function("tanh", MapOp::tanh, a); }
Expr sinh(const Expr& a) { return float_function("sinh", MapOp::sinh, a); }
Expr cosh(const Expr& a) { return float_function("cosh", MapOp::cosh, a); }
Expr asin(const Expr& a) { return float_function("asin", MapOp::asin, a); }
Expr acos(const Expr& a) { return float_function("acos", MapOp::acos, a); }
Expr atan(const Expr& a) { return float_function("atan", MapOp::atan, a); }

Expr log1p(const Expr& a) { return real_function("log1p", MapOp::log1p, a); }
Expr expm1(const Expr& a) { return real_function("expm1", MapOp::expm1, a); }
Expr erf(const Expr& a) { return real_function("erf", MapOp::erf, a); }
Expr sigmoid(const Expr& a) { return real_function("sigmoid", MapOp::sigmoid, a); }

Expr radians(const Expr& a) { return converted_angle("radians", a, std::numbers::pi / 180); }
Expr degrees(const Expr& a) { return converted_angle("degrees", a, 180 / std::numbers::pi); }

Expr floor(const Expr& a) { return rounding("floor", MapOp::floor, a); }
Expr ceil(const Expr& a) { return rounding("ceil", MapOp::ceil, a); }
Expr trunc(const Expr& a) { return rounding("trunc", MapOp::trunc, a); }
Expr round(const Expr& a) { return rounding("round", MapOp::round, a); }

Expr isnan(const Expr& a) { return classification("isnan", MapOp::isnan, a); }
Expr isinf(const Expr& a) { return classification("isinf", MapOp::isinf, a); }
Expr isfinite(const Expr& a) { return classification("isfinite", MapOp::isfinite, a); }

Expr conj(const Expr& a) {
  const Map map("conj", {a});
  return map.kind() == Kind::complex ? map.apply(MapOp::conj) : map.unchanged();
}

Expr angle(const Expr& a) {
  if (kind_of(a.dtype()) == Kind::complex) return Map("angle", {a}).apply(MapOp::angle);
  return Map("angle", {0, a}).floating().apply(MapOp::atan2);
}

Expr operator!(const Expr& a) {
  return Map("not", {a}).up_to(Kind::boolean).apply(MapOp::logical_not);
}

Expr operator~(const Expr& a) {
  Map map("bitnot", {a});
  map.up_to(Kind::integer);
  return map.apply(map.kind() == Kind::boolean ? MapOp::logical_not : MapOp::bitnot);
}

}  // namespace nxa
