#include "ops/expr.hpp"

#include <limits>
#include <tuple>
#include <utility>

#include "array/axes.hpp"
#include "array/move.hpp"
#include "base/fail.hpp"
#include "engine/array_ends.hpp"
#include "engine/evaluation.hpp"
#include "engine/execute.hpp"
#include "nxa/ops.hpp"
#include "ops/promote.hpp"
#include "ops/state.hpp"

namespace nxa {
namespace {

Expr expr_from(Expr::State state) {
  return Expr(std::make_shared<const Expr::State>(std::move(state)));
}

}  // namespace

Expr ops::whole(Origin origin, Notes notes) {
  auto shared = std::make_shared<const Origin>(std::move(origin));
  return expr_from({.dtype = graph::dtype_of(shared->node),
                    .layout = shared->layout,
                    .node = shared->node,
                    .origin = shared,
                    .notes = std::move(notes)});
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

std::vector<Array> evaluate_all(const std::vector<Expr>& exprs, const Options& options) {
  std::vector<Target> targets;
  targets.reserve(exprs.size());
  for (const Expr& expr : exprs) targets.push_back({node_of(expr)});
  Evaluation evaluation(std::move(targets), options);
  std::vector<Array> results;
  for (const Expr& expr : exprs) {
    const Array& result = results.emplace_back(expr.dtype(), expr.shape());
    const Claim claim(result.buffer());
    ArraySink sink(result, claim.writable_bytes().data());
    evaluation.write(results.size() - 1, sink);
  }
  return results;
}

Expr expr_of(std::shared_ptr<Source> source) {
  NodePtr node = graph::load(source);
  Layout layout = source->traits().layout;
  return ops::whole({.node = std::move(node),
                     .layout = std::move(layout),
                     .stored = [source = std::move(source)] { return source; }});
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

Expr fresh(NodePtr node, std::string why, Notes notes) {
  Layout layout(graph::shape_of(node));
  return whole({.node = std::move(node), .layout = std::move(layout), .why_fresh = std::move(why)},
               std::move(notes));
}

Expr computed(std::string_view operation, NodePtr node, Notes notes) {
  const Dtype dtype = graph::dtype_of(node);
  if (notes.meaning && notes.meaning->missing && kind_of(dtype) >= Kind::floating) {
    const NodePtr nan =
        node_of(full(graph::shape_of(node), std::numeric_limits<double>::quiet_NaN(), dtype));
    node = graph::map(MapOp::where, {node_of(*notes.meaning->missing), nan, node});
    notes.meaning = with_missing(notes.meaning, std::nullopt);
  }
  return fresh(std::move(node), fmt::format("'{}' computes new values", operation),
               std::move(notes));
}

Expr viewed(const Expr& expr, NodePtr node, Layout layout, Notes notes) {
  return expr_from({.dtype = graph::dtype_of(node),
                    .layout = std::move(layout),
                    .node = std::move(node),
                    .origin = expr.state().origin,
                    .notes = std::move(notes)});
}

Expr moved(const Expr& expr, const Move& move) {
  std::ignore = shape_after(expr.shape(), move);  // The labels rely on a move that fits.
  return moved(expr, move, labels_after(labels_of(expr), expr.shape(), move));
}

Expr moved(const Expr& expr, const Move& move, LabelsPtr labels) {
  const Expr operand = strong(expr);
  const Layout& layout = layout_of(operand);
  const std::optional<Layout> after = layout_after(layout, move);
  NodePtr node = graph::move(node_of(operand), move);

  const bool keeps_all =
      !std::holds_alternative<Window>(move) && product(graph::shape_of(node)) >= expr.size();
  Notes notes{std::move(labels),
              moved_meaning(operand, keeps_all ? Effect::reorders : Effect::selects,
                            [&](const Expr& other) { return moved(other, move); })};
  if (after) return viewed(operand, std::move(node), *after, std::move(notes));

  const auto [outer, inner] =
      *reshape_obstacle(layout.shape(), layout.strides(), std::get<Reshape>(move).shape);
  return fresh(std::move(node),
               fmt::format("axes {} and {} (strides {} and {}) are not one run", outer, inner,
                           layout.strides()[outer], layout.strides()[inner]),
               std::move(notes));
}

Expr with_notes(const Expr& expr, Notes notes) {
  Expr::State state = strong(expr).state();
  state.notes = std::move(notes);
  return expr_from(std::move(state));
}

Notes notes_after(const Expr& operand, Effect effect) {
  return {labels_of(operand), derived_meaning({&operand, 1}, effect)};
}

Expr deferred(Dtype dtype, const Layout& layout, OpenSource source, Notes notes) {
  Origin origin{.layout = layout};
  if (!layout.contiguous() || layout.offset() != 0) origin.stored = source;
  origin.node = graph::deferred(dtype, layout.shape(), std::move(source));
  return whole(std::move(origin), std::move(notes));
}

}  // namespace ops
}  // namespace nxa
