// Sums of exponentials. The greatest value is taken off first, so that none overflows.
#include "nxa/ops.hpp"
#include "ops/arguments.hpp"
#include "ops/map.hpp"
#include "ops/promote.hpp"
#include "ops/reduced_axes.hpp"

namespace nxa {
namespace {

struct Exponentials {
  Expr shift;   ///< Compact, like the total.
  Expr powers;  ///< Of the values less the shift.
  Expr total;
};

Exponentials exponentials_of(const Expr& a, const ops::ReducedAxes& axes, bool skips) {
  const Expr values = bare(cast(a, ops::mean_dtype(a.dtype())));
  const Expr greatest = axes.reduce(values, {.op = ReduceOp::max, .skip_nan = skips});
  const Expr shift = where(isinf(greatest), 0, greatest);
  const Expr powers = exp(values - axes.per_element(shift));
  return {shift, powers, axes.reduce(powers, {.op = ReduceOp::sum, .skip_nan = skips})};
}

}  // namespace

Expr logsumexp(const Expr& a, const ReduceOptions& options) {
  ops::refuse_sum_options("logsumexp", options);
  ops::require_order("logsumexp", a.dtype());
  const ops::MeaningPtr meaning = ops::derived_meaning({&a, 1}, ops::Effect::transforms);
  const ops::ReducedAxes axes("logsumexp", a, options);
  if (a.size() == 0) {
    const Expr zero = axes.reduce(cast(a, ops::mean_dtype(a.dtype())), {.op = ReduceOp::sum});
    return axes.result(log(zero), meaning);
  }
  const auto [shift, powers, total] =
      exponentials_of(a, axes, options.skipna.value_or(ops::is_masked(a)));
  return axes.result(shift + log(total), meaning);
}

Expr softmax(const Expr& a, std::int64_t axis) {
  ops::require_order("softmax", a.dtype());
  const ops::ReducedAxes axes("softmax", a, {.axes = Dims{axis}});
  Expr plain = exp(a);
  if (a.size() == 0) return plain;
  const auto [shift, powers, total] = exponentials_of(a, axes, ops::is_masked(a));
  const NodePtr shares = node_of(powers / axes.per_element(total));
  return ops::computed("softmax", ops::quietly_cast(shares, plain.dtype()), plain.state().notes);
}

}  // namespace nxa
