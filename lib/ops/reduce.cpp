#include <cmath>
#include <limits>
#include <utility>

#include "nxa/ops.hpp"
#include "ops/agreement.hpp"
#include "ops/arguments.hpp"
#include "ops/reduced_axes.hpp"
#include "ops/state.hpp"
#include "ops/weights.hpp"

namespace nxa {
namespace {

using ops::fail_in;

bool is_arg(ReduceOp op) { return op == ReduceOp::argmax || op == ReduceOp::argmin; }
bool is_extreme(ReduceOp op) { return op == ReduceOp::max || op == ReduceOp::min || is_arg(op); }

bool is_moment(ReduceOp op) {
  return op == ReduceOp::mean || op == ReduceOp::var || op == ReduceOp::std;
}

void check_options(std::string_view name, ReduceOp op, const ReduceOptions& options) {
  if (options.ddof != 0 && op != ReduceOp::var && op != ReduceOp::std) {
    fail("{}: takes no ddof", name);
  }
  if (!std::isfinite(options.ddof)) fail_in("ddof", "{}: ddof must be finite", name);
  if (options.weights && !is_moment(op) && op != ReduceOp::sum) fail("{}: takes no weights", name);
  if (is_arg(op) && (options.by || options.every)) fail("{}: takes neither by nor every", name);
  if (is_arg(op) && options.axes && options.axes->size() != 1) {
    fail("{}: takes one axis or none, not {}", name, *options.axes);
  }
}

void check_has_extreme(std::string_view name, const Expr& a, const Dims& axes) {
  ops::require_order(name, a.dtype());
  for (const std::int64_t axis : axes) {
    if (a.shape()[axis] == 0) {
      fail("{}: axis {} of shape {} is empty, so it has no extreme", name, axis, a.shape());
    }
  }
}

bool can_skip_nan(ReduceOp op) { return !is_arg(op) && op != ReduceOp::any && op != ReduceOp::all; }

/// The value that changes no result.
Expr neutral_value(ReduceOp op, Dtype dtype) {
  const bool is_high = op == ReduceOp::min || op == ReduceOp::argmin;
  if (!is_extreme(op)) return op == ReduceOp::prod || op == ReduceOp::all;
  if (kind_of(dtype) == Kind::boolean) return is_high;
  constexpr double inf = std::numeric_limits<double>::infinity();
  if (kind_of(dtype) == Kind::floating) return is_high ? inf : -inf;
  const auto [lo, hi] = ops::range_of(dtype);
  return ops::weak({.numbers = {is_high ? hi : lo}});
}

/// `a` as the kernel must see it, to skip its gaps or to give NaN for them.
Expr without_gaps(ReduceOp op, const Expr& a, const Expr& gaps, bool skips) {
  const bool is_float = kind_of(a.dtype()) >= Kind::floating;
  if (!is_float && (is_moment(op) || op == ReduceOp::norm))
    return cast(a, Dtype::float64);  // Which has NaN for them.
  if (!skips || (is_float && can_skip_nan(op))) return a;
  return where(gaps, neutral_value(op, a.dtype()), bare(a));
}

ops::MeaningPtr reduced_meaning(ReduceOp op, const Expr& a) {
  const bool represents = op == ReduceOp::mean || op == ReduceOp::min || op == ReduceOp::max ||
                          (op == ReduceOp::std && !ops::is_date(a));
  return ops::derived_meaning({&a, 1},
                              represents ? ops::Effect::represents : ops::Effect::transforms);
}

Expr reduce(std::string_view name, ReduceOp op, const Expr& a, const ReduceOptions& options) {
  check_options(name, op, options);
  const ops::ReducedAxes axes(name, a, options);
  if (is_extreme(op)) check_has_extreme(name, a, axes.whole());
  const bool skips = options.skipna.value_or(ops::is_masked(a));
  const std::optional<Expr> gaps = skips ? ops::gaps_in(a) : ops::missing_of(a);
  Reduction reduction{.op = op, .ddof = options.ddof};
  const auto unweighted = [&] {
    const Expr values = gaps ? without_gaps(op, a, *gaps, skips) : a;
    reduction.skip_nan = skips && kind_of(values.dtype()) >= Kind::floating && can_skip_nan(op);
    return axes.reduce(values, reduction);
  };
  Expr values = options.weights ? ops::reduce_weighted(axes, reduction, a, *options.weights,
                                                       skips ? gaps : std::nullopt)
                                : unweighted();

  ops::MeaningPtr meaning = reduced_meaning(op, a);
  const bool is_float = kind_of(values.dtype()) >= Kind::floating;
  const bool gives_nan_anyway = is_float && (!skips || is_moment(op) || is_extreme(op));
  if (gaps && ops::is_masked(a) && !gives_nan_anyway) {
    const Expr missing = axes.reduce(*gaps, {.op = skips ? ReduceOp::all : ReduceOp::any});
    // Where the mask cannot follow, as into npy, an index of 0 would pass for a result.
    if (skips && !is_float) values = where(missing, is_arg(op) ? Expr(-1) : Expr(false), values);
    meaning = ops::with_missing(meaning, missing);
  }
  return axes.result(values, meaning);
}

Expr scan(std::string_view name, ReduceOp op, const Expr& a, std::optional<std::int64_t> axis) {
  if (!axis) return scan(name, op, flatten(a), 0);
  const int along = ops::checked_axis(name, *axis, a.shape());
  ops::Notes notes = ops::notes_after(a, ops::Effect::transforms);
  const std::optional<Expr> gaps = ops::missing_of(a);
  if (!gaps) return ops::computed(name, graph::scan(node_of(a), op, along), std::move(notes));

  notes.meaning = ops::with_missing(notes.meaning, cumsum(!*gaps, along) == 0);
  const Expr values = where(*gaps, op == ReduceOp::prod, bare(a));
  return ops::computed(name, graph::scan(node_of(values), op, along), std::move(notes));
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

Expr count(const Expr& a, const ReduceOptions& options) {
  ops::refuse_sum_options("count", options);
  const ops::ReducedAxes axes("count", a, options);
  const ops::MeaningPtr meaning = ops::counted_meaning(a);
  return axes.result(axes.reduce(!isnan(a), {.op = ReduceOp::sum}), meaning);
}

Expr norm(const Expr& a, const ReduceOptions& options) {
  return reduce("norm", ReduceOp::norm, kind_of(a.dtype()) == Kind::complex ? abs(a) : a, options);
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
