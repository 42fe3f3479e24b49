// The elementwise operations that compare and select.
#include <array>
#include <utility>

#include "nxa/ops.hpp"
#include "ops/agreement.hpp"
#include "ops/map.hpp"

namespace nxa {
namespace {

using ops::Map;
using Pair = std::array<Expr, 2>;

struct Comparison {
  std::string_view name;
  MapOp op;
  bool swapped = false;
};

Expr compare_promoted(const Comparison& how, const Pair& pair) {
  Map map(how.name, {pair[0], pair[1]});
  if (how.op == MapOp::less || how.op == MapOp::less_equal) map.up_to(Kind::floating);
  if (map.kind() == Kind::boolean) map.in(Dtype::uint8);
  std::vector<NodePtr> inputs{map.input(pair[0]), map.input(pair[1])};
  if (how.swapped) std::swap(inputs[0], inputs[1]);
  return map.result(graph::map(how.op, std::move(inputs)));
}

/// Compares integers of which operand `i` may lie outside the other's dtype. It does so where
/// `outside`, on the side of the sign of `side`, and equals `inside` elsewhere.
Expr compare_apart(const Comparison& how, Pair pair, int i, const Expr& outside, const Expr& side,
                   const Expr& inside) {
  const ops::Notes notes = Map(how.name, {pair[0], pair[1]}).notes(Dtype::boolean);
  Pair signs{0, 0};
  signs[i] = side;
  pair[i] = inside;
  const Expr compared = compare_promoted(how, pair);
  return ops::computed(how.name, node_of(where(outside, compare_promoted(how, signs), compared)),
                       notes);
}

/// For each integer, -1 if it is below `range`, 1 if it is above, else 0.
Expr sides_of(ops::Literal literal, ops::IntegerRange range) {
  for (ops::Number& number : literal.numbers) {
    const ops::Integer value = ops::integer_of(number);
    number = ops::Integer{int{value > range.hi} - int{value < range.lo}};
  }
  return ops::weak(std::move(literal));
}

Expr compare(const Comparison& how, const Expr& a, const Expr& b) {
  const Map map(how.name, {a, b});
  const Pair pair{map.operand(0), map.operand(1)};
  const Dtype dtype = map.dtype();
  ops::require_same_units(pair);
  for (int i = 0; i < 2; ++i) {
    const Expr& one = pair[i];
    const Expr& other = pair[1 - i];
    if (ops::literal_of(other) != nullptr) continue;
    if (const ops::Literal* literal = ops::literal_of(one)) {
      if (!ops::exceeds(*literal, dtype)) continue;
      const ops::IntegerRange range = ops::range_of(dtype);
      const Expr side = sides_of(*literal, range);
      return compare_apart(how, pair, i, side, side, ops::weak(ops::clamped(*literal, range)));
    }
    const bool is_signed_integer = kind_of(one.dtype()) == Kind::integer && is_signed(one.dtype());
    if (is_signed_integer && other.dtype() == Dtype::uint64) {
      return compare_apart(how, pair, i, one < 0, -1, cast(one, Dtype::uint64, Overflow::wrap));
    }
  }
  return compare_promoted(how, pair);
}

MapOp greater_of(const Map& map) {
  return map.kind() == Kind::boolean ? MapOp::logical_or : MapOp::maximum;
}

MapOp lesser_of(const Map& map) {
  return map.kind() == Kind::boolean ? MapOp::logical_and : MapOp::minimum;
}

/// A bound of clip. One that no value can reach clips nothing, and moves to the end of the dtype's
/// range. One that every value lies beyond is an error.
Expr reachable_bound(const Expr& bound, bool is_low, Dtype dtype) {
  const ops::Literal* literal = ops::literal_of(bound);
  if (literal == nullptr || !ops::exceeds(*literal, dtype)) return bound;
  const auto [lo, hi] = ops::range_of(dtype);
  const ops::Literal reachable = is_low ? ops::clamped(*literal, {lo, ops::highest_integer})
                                        : ops::clamped(*literal, {ops::lowest_integer, hi});
  return ops::computed("clip", ops::literal_node("clip", reachable, dtype, dtype));
}

}  // namespace

Expr operator==(const Expr& a, const Expr& b) { return compare({"==", MapOp::equal}, a, b); }

/// Like the others, it is false where a value is missing, though NaN is unequal to all.
Expr operator!=(const Expr& a, const Expr& b) {
  Expr unequal = compare({"!=", MapOp::not_equal}, a, b);
  const std::optional<Expr> missing = ops::missing_of(unequal);
  if (!missing) return unequal;
  return ops::computed("!=", node_of(logical_and(bare(unequal), !*missing)), unequal.state().notes);
}

Expr operator<(const Expr& a, const Expr& b) { return compare({"<", MapOp::less}, a, b); }
Expr operator<=(const Expr& a, const Expr& b) { return compare({"<=", MapOp::less_equal}, a, b); }

Expr operator>(const Expr& a, const Expr& b) {
  return compare({.name = ">", .op = MapOp::less, .swapped = true}, a, b);
}

Expr operator>=(const Expr& a, const Expr& b) {
  return compare({.name = ">=", .op = MapOp::less_equal, .swapped = true}, a, b);
}

Expr maximum(const Expr& a, const Expr& b) {
  Map map("maximum", {a, b});
  return map.up_to(Kind::floating).with(ops::Effect::represents).apply(greater_of(map));
}

Expr minimum(const Expr& a, const Expr& b) {
  Map map("minimum", {a, b});
  return map.up_to(Kind::floating).with(ops::Effect::represents).apply(lesser_of(map));
}

Expr clip(const Expr& a, const std::optional<Expr>& low, const std::optional<Expr>& high) {
  std::vector<Expr> operands{a};
  if (low) operands.push_back(*low);
  if (high) operands.push_back(*high);
  Map map("clip", std::move(operands));
  map.up_to(Kind::floating).with(ops::Effect::represents);
  NodePtr node = map.input(map.operand(0));
  const auto limit = [&](MapOp op, const Expr& bound, bool is_low) {
    node = graph::map(op, {node, map.input(reachable_bound(bound, is_low, map.dtype()))});
  };
  if (low) limit(greater_of(map), map.operand(1), true);
  if (high) limit(lesser_of(map), map.operand(low ? 2 : 1), false);
  return map.result(node);
}

Expr where(const Expr& condition, const Expr& a, const Expr& b) {
  const std::vector<Expr> all = ops::aligned("where", {condition, a, b});
  const Expr& test = all[0];
  const std::span values = std::span(all).subspan(1);
  const Dims shape = ops::common_shape(
      "where", ops::common_shape("where", test.shape(), values[0].shape()), values[1].shape());
  const NodePtr mask = Map("where", {test}).in(Dtype::boolean).stored(test, shape);
  const Map map("where", {values[0], values[1]});
  const auto choose = [&](const std::vector<Expr>& others) {
    return where(bare(test), others[0], others[1]);
  };
  ops::MeaningPtr meaning = ops::assembled_meaning(values, choose);
  if (ops::is_masked(test) && !(meaning && meaning->masked)) {
    auto masked =
        meaning ? std::make_shared<ops::Meaning>(*meaning) : std::make_shared<ops::Meaning>();
    masked->masked = true;
    meaning = masked;
  }
  return ops::computed(
      "where",
      graph::map(MapOp::where, {mask, map.stored(values[0], shape), map.stored(values[1], shape)}),
      {ops::met_labels(std::array{values[0], values[1], test}, shape), std::move(meaning)});
}

}  // namespace nxa
