#include "ops/expr.hpp"

#include <utility>

#include "array/axes.hpp"
#include "array/move.hpp"
#include "base/fail.hpp"
#include "engine/execute.hpp"
#include "ops/promote.hpp"
#include "ops/state.hpp"

namespace nxa {
namespace {

Expr expr_from(Expr::State state) {
  return Expr(std::make_shared<const Expr::State>(std::move(state)));
}

}  // namespace

Expr ops::whole(Origin origin) {
  auto shared = std::make_shared<const Origin>(std::move(origin));
  return expr_from({.dtype = graph::dtype_of(shared->node),
                    .layout = shared->layout,
                    .node = shared->node,
                    .origin = shared});
}

Expr::Expr(const Array& array)
    : Expr(ops::whole({.node = graph::load(array), .layout = array.layout(), .stored = array})) {}

Expr Expr::weak(bool number) { return ops::weak({.numbers = {number}}); }
Expr Expr::weak(std::int64_t number) { return ops::weak({.numbers = {ops::Integer{number}}}); }
Expr Expr::weak(std::uint64_t number) { return ops::weak({.numbers = {ops::Integer{number}}}); }
Expr Expr::weak(double number) { return ops::weak({.numbers = {number}}); }
Expr Expr::weak(std::complex<double> number) { return ops::weak({.numbers = {number}}); }

Dtype Expr::dtype() const { return state_->dtype; }
const Dims& Expr::shape() const { return state_->layout.shape(); }
std::int64_t Expr::size() const { return state_->layout.size(); }

Array evaluate(const Expr& expr, const Options& options) {
  Array result(expr.dtype(), expr.shape());
  evaluate(expr, result, options);
  return result;
}

void evaluate(const Expr& expr, const Array& destination, const Options& options) {
  execute(node_of(expr), destination, options);
}

Expr expr_of(std::shared_ptr<Source> source) {
  NodePtr node = graph::load(source);
  Layout layout = source->traits().layout;
  return ops::whole(
      {.node = std::move(node), .layout = std::move(layout), .stored = std::move(source)});
}

NodePtr node_of(const Expr& expr) {
  const ops::Literal* literal = ops::literal_of(expr);
  if (literal == nullptr) return expr.state().node;
  ops::check_fits("constant", *literal, expr.dtype());
  return ops::literal_node("constant", *literal, expr.dtype(), expr.dtype());
}

const Layout& layout_of(const Expr& expr) { return expr.state().layout; }

namespace ops {

Expr weak(Literal literal) {
  return expr_from({.dtype = default_dtype(literal.kind()),
                    .layout = Layout(literal.shape),
                    .literal = std::move(literal)});
}

const Literal* literal_of(const Expr& expr) {
  const std::optional<Literal>& literal = expr.state().literal;
  return literal ? &*literal : nullptr;
}

Expr strong(const Expr& expr) {
  return literal_of(expr) == nullptr ? expr : fresh(node_of(expr), "it starts from a constant");
}

Expr fresh(NodePtr node, std::string why) {
  Layout layout(graph::shape_of(node));
  return whole({.node = std::move(node), .layout = std::move(layout), .why_fresh = std::move(why)});
}

Expr computed(std::string_view operation, NodePtr node) {
  return fresh(std::move(node), fmt::format("'{}' computes new values", operation));
}

Expr viewed(const Expr& expr, NodePtr node, Layout layout) {
  return expr_from({.dtype = graph::dtype_of(node),
                    .layout = std::move(layout),
                    .node = std::move(node),
                    .origin = expr.state().origin});
}

Expr moved(const Expr& expr, const Move& move) {
  const Expr operand = strong(expr);
  const Layout& layout = layout_of(operand);
  const std::optional<Layout> after = layout_after(layout, move);
  NodePtr node = graph::move(node_of(operand), move);
  if (after) return viewed(operand, std::move(node), *after);
  const auto [outer, inner] =
      *reshape_obstacle(layout.shape(), layout.strides(), std::get<Reshape>(move).shape);
  return fresh(std::move(node),
               fmt::format("axes {} and {} (strides {} and {}) are not one run", outer, inner,
                           layout.strides()[outer], layout.strides()[inner]));
}

}  // namespace ops
}  // namespace nxa
