#include <algorithm>
#include <cmath>
#include <utility>

#include <limits>
#include "array/axes.hpp"
#include "nxa/ops.hpp"
#include "ops/agreement.hpp"
#include "ops/arguments.hpp"
#include "ops/state.hpp"

namespace nxa {
namespace {

using ops::fail_in;

bool is_arg(ReduceOp op) { return op == ReduceOp::argmax || op == ReduceOp::argmin; }
bool is_extreme(ReduceOp op) { return op == ReduceOp::max || op == ReduceOp::min || is_arg(op); }

void check_options(std::string_view name, ReduceOp op, const ReduceOptions& options) {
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

bool can_skip_nan(ReduceOp op) { return !is_arg(op) && op != ReduceOp::any && op != ReduceOp::all; }

/// Where a reduction that skips values does so; nothing if nowhere.
std::optional<Expr> gaps_in(const Expr& a) {
  return kind_of(a.dtype()) >= Kind::floating ? isnan(bare(a)) : ops::missing_of(a);
}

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
  if (!is_float && (op == ReduceOp::mean || op == ReduceOp::var || op == ReduceOp::std)) {
    return cast(a, Dtype::float64);  // Which has NaN for them.
  }
  if (!skips || (is_float && can_skip_nan(op))) return a;
  return where(gaps, neutral_value(op, a.dtype()), bare(a));
}

ops::Notes reduced_notes(ReduceOp op, const Expr& a, const Dims& axes, bool keepdims) {
  const bool represents = op == ReduceOp::mean || op == ReduceOp::min || op == ReduceOp::max ||
                          (op == ReduceOp::std && !ops::is_date(a));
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
  const bool skips = options.skipna.value_or(ops::is_masked(a));
  const std::optional<Expr> gaps = skips ? gaps_in(a) : ops::missing_of(a);
  const Expr values = gaps ? without_gaps(op, a, *gaps, skips) : a;
  const auto reduced = [&](const Expr& operand, const Reduction& reduction) {
    NodePtr node = graph::reduce(node_of(operand), reduction, axes);
    if (!options.keepdims) return node;
    Dims shape = a.shape();
    for (const std::int64_t axis : axes) shape[axis] = 1;
    return graph::move(node, Reshape{shape});
  };
  const bool skips_nan = skips && kind_of(values.dtype()) >= Kind::floating && can_skip_nan(op);
  NodePtr node = reduced(values, {.op = op, .skip_nan = skips_nan, .ddof = options.ddof});

  ops::Notes notes = reduced_notes(op, a, axes, options.keepdims);
  const bool gives_nan_anyway = kind_of(graph::dtype_of(node)) >= Kind::floating &&
                                (!skips || (op != ReduceOp::sum && op != ReduceOp::prod));
  if (gaps && ops::is_masked(a) && !gives_nan_anyway) {
    const Expr missing =
        ops::computed(name, reduced(*gaps, {.op = skips ? ReduceOp::all : ReduceOp::any}));
    if (skips && kind_of(graph::dtype_of(node)) < Kind::floating) {
      node = node_of(where(missing, false, ops::computed(name, node)));
    }
    notes.meaning = ops::with_missing(notes.meaning, missing);
  }
  return ops::computed(name, std::move(node), std::move(notes));
}

Expr scan(std::string_view name, ReduceOp op, const Expr& a, std::optional<std::int64_t> axis) {
  if (!axis) return scan(name, op, flatten(a), 0);
  const auto along = static_cast<int>(ops::checked_axes(name, {*axis}, a.shape())[0]);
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
