#include <algorithm>
#include <cmath>
#include <utility>

#include "array/axes.hpp"
#include "nxa/ops.hpp"
#include "ops/arguments.hpp"
#include "ops/state.hpp"

namespace nxa {
namespace {

using ops::fail_in;

bool is_arg(ReduceOp op) { return op == ReduceOp::argmax || op == ReduceOp::argmin; }
bool is_extreme(ReduceOp op) { return op == ReduceOp::max || op == ReduceOp::min || is_arg(op); }

void check_options(std::string_view name, ReduceOp op, const ReduceOptions& options) {
  if (options.skipna && (is_arg(op) || op == ReduceOp::any || op == ReduceOp::all)) {
    fail("{}: takes no skipna", name);
  }
  if (options.ddof != 0 && op != ReduceOp::var && op != ReduceOp::std) {
    fail("{}: takes no ddof", name);
  }
  if (!std::isfinite(options.ddof)) fail_in("ddof", "{}: ddof must be finite", name);
  if (is_arg(op) && options.axes && options.axes->size() != 1) {
    fail("{}: takes one axis or none, not {}", name, *options.axes);
  }
}

void check_has_extreme(std::string_view name, const Expr& a, const Dims& axes) {
  if (kind_of(a.dtype()) == Kind::complex) {
    fail("{}: {} has no order; use real, imag or abs first", name, a.dtype());
  }
  for (const std::int64_t axis : axes) {
    if (a.shape()[axis] == 0) {
      fail("{}: axis {} of shape {} is empty, so it has no extreme", name, axis, a.shape());
    }
  }
}

ops::Notes reduced_notes(ReduceOp op, const Expr& a, const Dims& axes, bool keepdims) {
  const bool represents =
      op == ReduceOp::mean || op == ReduceOp::std || op == ReduceOp::min || op == ReduceOp::max;
  ops::Notes notes =
      ops::notes_after(a, represents ? ops::Effect::represents : ops::Effect::transforms);
  if (keepdims) {
    for (const std::int64_t axis : axes) notes.labels = ops::selected(notes.labels, int(axis));
  } else {
    notes.labels = ops::rearranged(notes.labels, ops::kept(other_axes(a.rank(), axes)));
  }
  return notes;
}

Expr reduce(std::string_view name, ReduceOp op, const Expr& a, const ReduceOptions& options) {
  check_options(name, op, options);
  Dims axes = options.axes ? ops::checked_axes(name, *options.axes, a.shape()) : all_axes(a.rank());
  std::ranges::sort(axes);
  if (is_extreme(op)) check_has_extreme(name, a, axes);
  const Reduction reduction{.op = op,
                            .skip_nan = options.skipna && kind_of(a.dtype()) >= Kind::floating,
                            .ddof = options.ddof};
  NodePtr node = graph::reduce(node_of(a), reduction, axes);
  if (options.keepdims) {
    Dims shape = a.shape();
    for (const std::int64_t axis : axes) shape[axis] = 1;
    node = graph::move(node, Reshape{shape});
  }
  return ops::computed(name, std::move(node), reduced_notes(op, a, axes, options.keepdims));
}

Expr scan(std::string_view name, ReduceOp op, const Expr& a, std::optional<std::int64_t> axis) {
  if (!axis) return scan(name, op, flatten(a), 0);
  const auto along = static_cast<int>(ops::checked_axes(name, {*axis}, a.shape())[0]);
  return ops::computed(name, graph::scan(node_of(a), op, along),
                       ops::notes_after(a, ops::Effect::transforms));
}

}  // namespace

Expr sum(const Expr& a, const ReduceOptions& options) {
  return reduce("sum", ReduceOp::sum, a, options);
}

Expr prod(const Expr& a, const ReduceOptions& options) {
  return reduce("prod", ReduceOp::prod, a, options);
}

Expr mean(const Expr& a, const ReduceOptions& options) {
  return reduce("mean", ReduceOp::mean, a, options);
}

Expr var(const Expr& a, const ReduceOptions& options) {
  return reduce("var", ReduceOp::var, a, options);
}

Expr stddev(const Expr& a, const ReduceOptions& options) {
  return reduce("std", ReduceOp::std, a, options);
}

Expr max(const Expr& a, const ReduceOptions& options) {
  return reduce("max", ReduceOp::max, a, options);
}

Expr min(const Expr& a, const ReduceOptions& options) {
  return reduce("min", ReduceOp::min, a, options);
}

Expr any(const Expr& a, const ReduceOptions& options) {
  return reduce("any", ReduceOp::any, a, options);
}

Expr all(const Expr& a, const ReduceOptions& options) {
  return reduce("all", ReduceOp::all, a, options);
}

Expr argmax(const Expr& a, const ReduceOptions& options) {
  return reduce("argmax", ReduceOp::argmax, a, options);
}

Expr argmin(const Expr& a, const ReduceOptions& options) {
  return reduce("argmin", ReduceOp::argmin, a, options);
}

Expr cumsum(const Expr& a, std::optional<std::int64_t> axis) {
  return scan("cumsum", ReduceOp::sum, a, axis);
}

Expr cumprod(const Expr& a, std::optional<std::int64_t> axis) {
  return scan("cumprod", ReduceOp::prod, a, axis);
}

}  // namespace nxa
