#include "ops/map.hpp"

#include <algorithm>
#include <utility>

#include "array/axes.hpp"
#include "base/fail.hpp"
#include "ops/promote.hpp"

namespace nxa::ops {

NodePtr quietly_cast(NodePtr node, Dtype dtype) {
  const Dtype from = graph::dtype_of(node);
  if (from == dtype) return node;
  const bool integers = kind_of(from) == Kind::integer && kind_of(dtype) == Kind::integer;
  return graph::cast(node, dtype, integers ? Overflow::wrap : Overflow::warn);
}

NodePtr stored_as(std::string_view operation, const Expr& value, Dtype dtype, const Dims& shape) {
  NodePtr node;
  if (const Literal* literal = literal_of(value)) {
    check_fits(operation, *literal, dtype);
    node = literal_node(operation, *literal, dtype, dtype);
  } else {
    node = graph::cast(node_of(value), dtype, Overflow::error,
                       fmt::format("the cast to {} in '{}'", dtype, operation));
  }
  Dims own = value.shape();
  while (own.size() > shape.size() && own[0] == 1) own.erase(0);
  const auto fits = [](std::int64_t from, std::int64_t to) { return from == to || from == 1; };
  if (own.size() > shape.size() ||
      !std::equal(own.begin(), own.end(), shape.end() - own.size(), fits)) {
    fail("{}: a value of shape {} does not broadcast to {}", operation, value.shape(), shape);
  }
  if (own != value.shape()) node = graph::move(node, Reshape{own});
  return own == shape ? node : graph::move(node, Broadcast{shape});
}

Dims common_shape(std::string_view operation, const Dims& a, const Dims& b) {
  const Dims& shorter = a.size() < b.size() ? a : b;
  Dims shape = a.size() < b.size() ? b : a;
  for (int back = 1; back <= shorter.size(); ++back) {
    const std::int64_t other = shorter[shorter.size() - back];
    std::int64_t& extent = shape[shape.size() - back];
    if (extent == 1) extent = other;
    if (other != 1 && other != extent) {
      fail("{}: shapes {} and {} do not broadcast: axis -{} has {} and {}, and neither is 1",
           operation, a, b, back, a[a.size() - back], b[b.size() - back]);
    }
  }
  check_shape(shape);
  return shape;
}

Map::Map(std::string_view operation, std::vector<Expr> operands)
    : operation_(operation),
      operands_(aligned(operation, std::move(operands))),
      dtype_(common_dtype(operands_)) {
  for (const Expr& value : operands_) shape_ = common_shape(operation, shape_, value.shape());
}

Map& Map::in(Dtype dtype) {
  dtype_ = dtype;
  return *this;
}

Map& Map::with(Effect effect) {
  effect_ = effect;
  return *this;
}

Notes Map::notes(Dtype result) const {
  return {met_labels(operands_, shape_), elementwise_meaning(operands_, effect_, result, shape_)};
}

Map& Map::arithmetic() { return kind() == Kind::boolean ? in(Dtype::int64) : *this; }

Map& Map::floating() { return kind() < Kind::floating ? in(Dtype::float64) : *this; }

Map& Map::up_to(Kind highest) {
  if (kind() <= highest) return *this;
  const auto culprit = std::ranges::find_if(
      operands_, [&](const Expr& value) { return kind_of(value.dtype()) > highest; });
  if (culprit == operands_.end()) {
    fail("{}: no integer dtype holds both {} and {}; cast one to the other", operation_,
         operands_.front().dtype(), operands_.back().dtype());
  }
  if (highest == Kind::boolean) {
    fail("{}: takes booleans, not {}; compare first, as in x != 0, or use bit{}", operation_,
         culprit->dtype(), operation_);
  }
  if (highest == Kind::integer) {
    fail("{}: takes integers or booleans, not {}; cast or bitcast first", operation_,
         culprit->dtype());
  }
  fail("{}: takes real numbers, not {}; use real, imag or abs first", operation_, culprit->dtype());
}

NodePtr Map::converted(const Expr& value, Dtype held_as, const Dims& shape) const {
  NodePtr node;
  if (const Literal* literal = literal_of(value)) {
    check_fits(operation_, *literal, dtype_);
    const Dtype rounded_to = dtype_ == Dtype::float16 ? dtype_ : compute_dtype(dtype_);
    node = literal_node(operation_, *literal, rounded_to, held_as);
  } else {
    node = quietly_cast(node_of(value), held_as);
  }
  return value.shape() == shape ? node : graph::move(node, Broadcast{shape});
}

NodePtr Map::input(const Expr& value) const {
  return converted(value, compute_dtype(dtype_), shape_);
}

NodePtr Map::stored(const Expr& value, const Dims& shape) const {
  return converted(value, dtype_, shape);
}

NodePtr Map::rounded(NodePtr node) const {
  const bool is_computed = graph::dtype_of(node) == compute_dtype(dtype_);
  return is_computed ? quietly_cast(std::move(node), dtype_) : node;
}

Expr Map::result(NodePtr node) const {
  node = rounded(std::move(node));
  return computed(operation_, node, notes(graph::dtype_of(node)));
}

Expr Map::apply(MapOp op) const {
  std::vector<NodePtr> inputs;
  inputs.reserve(operands_.size());
  for (const Expr& value : operands_) inputs.push_back(input(value));
  return result(graph::map(op, std::move(inputs)));
}

Expr Map::unchanged() const {
  return computed(operation_, stored(operands_.front(), shape_), notes(dtype_));
}

}  // namespace nxa::ops
