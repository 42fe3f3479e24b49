#include "attributes/numbers.hpp"
#include "kernels/quantiles.hpp"
#include "nxa/ops.hpp"
#include "ops/arguments.hpp"
#include "ops/map.hpp"
#include "ops/promote.hpp"
#include "ops/reduced_axes.hpp"

namespace nxa {
namespace {

/// With a last axis for `q`.
Expr quantiles_last(std::string_view name, const Expr& a, const std::vector<double>& q,
                    const ReduceOptions& options) {
  ops::refuse_sum_options(name, options);
  ops::require_order(name, a.dtype());
  if (q.empty()) ops::fail_in("q", "{}: q is empty", name);
  for (const double each : q) {
    if (each >= 0 && each <= 1) continue;
    ops::fail_in("q", "{}: q must be from 0 to 1, not {}{}", name, each,
                 each > 1 && each <= 100 ? "; divide a percentile by 100" : "");
  }
  const ops::MeaningPtr meaning = ops::derived_meaning({&a, 1}, ops::Effect::represents);
  const ops::ReducedAxes axes(name, a, options);
  const Quantiles wanted{q, options.skipna.value_or(ops::is_masked(a))};
  const auto select = [&](const Expr& values, const Dims& along) {
    if (product(pick(values.shape(), along)) > 0) {
      const NodePtr exact = graph::quantiles(node_of(values), wanted, along);
      return ops::computed(name, ops::quietly_cast(exact, ops::mean_dtype(a.dtype())));
    }
    const Expr nan = cast(mean(values, {.axes = along}), ops::mean_dtype(a.dtype()));
    return repeat(unsqueeze(nan, {-1}), std::ssize(q), -1);
  };
  const bool is_narrow = bits_of(a.dtype()) < 32 || a.dtype() == Dtype::float32;
  return axes.result(axes.reduce(cast(a, is_narrow ? Dtype::float32 : Dtype::float64), select),
                     meaning);
}

/// `values` have an axis more than the result.
Expr without_last_axis(std::string_view name, const Expr& values) {
  const Expr result = squeeze(values, {-1});
  return ops::computed(name, node_of(result), result.state().notes);
}

}  // namespace

Expr median(const Expr& a, const ReduceOptions& options) {
  return without_last_axis("median", quantiles_last("median", a, {0.5}, options));
}

Expr quantile(const Expr& a, double q, const ReduceOptions& options) {
  return without_last_axis("quantile", quantiles_last("quantile", a, {q}, options));
}

Expr quantiles(const Expr& a, const std::vector<double>& q, const ReduceOptions& options) {
  const Expr last = quantiles_last("quantile", a, q, options);
  Dims order = all_axes(last.rank() - 1);
  order.insert(0, last.rank() - 1);
  const Expr first = permute(last, order);
  std::vector<std::string> names = first.axis_names();
  names[0] = "quantile";
  const Expr labels = array_of(Dtype::float64, {std::ssize(q)}, q);
  return with_coordinate(
      name_axes(ops::computed("quantile", node_of(first), first.state().notes), names), "quantile",
      labels);
}

}  // namespace nxa
