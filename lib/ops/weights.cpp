#include "ops/weights.hpp"

#include <algorithm>
#include <complex>
#include <limits>

#include "array/axes.hpp"
#include "ops/arguments.hpp"
#include "ops/map.hpp"
#include "ops/promote.hpp"

namespace nxa::ops {
namespace {

/// Of the rank of `a`, and able to broadcast to it.
Expr placed_weights(const ReducedAxes& axes, const Expr& a, const Expr& weights) {
  const std::string_view name = axes.operation();
  if (kind_of(weights.dtype()) == Kind::complex) {
    fail_in("weights", "{}: weights must be real, not {}", name, weights.dtype());
  }
  // As in numpy.average. By position, they would be the same all along that axis.
  const bool lies_along =
      weights.rank() == 1 && axes.all().size() == 1 &&
      (weights.axis_names()[0].empty() || a.axis_names()[axes.all()[0]].empty()) &&
      weights.size() == a.shape()[axes.all()[0]];
  const Expr placed = lies_along ? unsqueeze(weights, other_axes(a.rank(), axes.all()))
                                 : aligned(name, {a, weights})[1];
  const Dims& own = placed.shape();
  const auto fits = [](std::int64_t from, std::int64_t to) { return from == to || from == 1; };
  const std::vector<std::string> names = a.axis_names();
  const auto is_foreign = [&](const std::string& each) {
    return !each.empty() && std::ranges::count(names, "") + std::ranges::count(names, each) == 0;
  };
  if (own.size() > a.rank() || std::ranges::any_of(placed.axis_names(), is_foreign) ||
      !std::equal(own.begin(), own.end(), a.shape().end() - own.size(), fits)) {
    fail_in("weights", "{}: weights of shape {} do not broadcast to {}{}", name, weights.shape(),
            a.shape(), labels_of(weights) ? ", or have an axis that it lacks" : "");
  }
  std::ignore = met_labels(std::array{a, placed}, a.shape());  // They must agree.
  return unsqueeze(placed, all_axes(a.rank() - own.size()));
}

/// As `dtype`, and without notes.
Expr checked_weights(std::string_view operation, const Expr& weights, Dtype dtype) {
  Expr numbers = computed(operation, quietly_cast(node_of(weights), dtype));
  const std::optional<Expr> missing =
      kind_of(weights.dtype()) == Kind::floating ? isnan(bare(weights)) : missing_of(weights);
  if (!missing) return numbers;
  const Message failure =
      compose("{}: a weight is missing or NaN; to leave its values out, use where(isnan(w), 0, w)",
              operation);
  return where(computed(operation, graph::guard(node_of(*missing), failure)), 0, numbers);
}

/// The last axes, if they are reduced whole and the weights do not change along them, as those of
/// latitudes do not along a row. Adding along them first saves nearly all products.
Dims even_axes(const ReducedAxes& axes, const Dims& shape, const Dims& of_weights) {
  constexpr std::int64_t shortest = 16;
  Dims even;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (of_weights[axis] != 1 || std::ranges::count(axes.whole(), axis) == 0) break;
    even.insert(0, axis);
  }
  return product(pick(shape, even)) >= shortest ? even : Dims();
}

/// real() and imag() would ask one view for two boxes, and each would be made from the start. This
/// way they ask for the same box of `pairs`, which is made once.
Expr imag_beside_real(const Expr& pairs) { return -imag(conj(pairs)); }

Expr quotient(const Expr& total, const Expr& weight) {
  return total / where(weight == 0, std::numeric_limits<double>::quiet_NaN(), weight);
}

/// Of real values, from their sums and counts along `even`.
Expr mean_of_tallies(const ReducedAxes& axes, const Dims& even, const Expr& values,
                     const Expr& weights, bool skips_nan) {
  const NodePtr node =
      graph::reduce(node_of(values), {.op = ReduceOp::tally, .skip_nan = skips_nan}, even);
  const Expr tallies = unsqueeze(computed(axes.operation(), node), even);
  const Expr mean =
      quotient(axes.reduce(real(tallies) * weights, {.op = ReduceOp::sum}),
               axes.reduce(imag_beside_real(tallies) * weights, {.op = ReduceOp::sum}));
  return computed(axes.operation(), quietly_cast(node_of(mean), values.dtype()));
}

Expr weighted_variance(const ReducedAxes& axes, Reduction reduction, const Expr& values,
                       const Expr& weights) {
  reduction.weighted = true;
  const auto of_reals = [&](const Expr& reals) {
    const Expr pairs =
        cast(reals, Dtype::complex128) + cast(weights, Dtype::float64) * std::complex<double>(0, 1);
    return axes.reduce(pairs, reduction);
  };
  if (kind_of(values.dtype()) != Kind::complex) return of_reals(values);
  const Expr of_real = of_reals(real(values));
  const Expr of_imag = of_reals(imag_beside_real(values));
  return reduction.op == ReduceOp::std ? hypot(of_real, of_imag) : of_real + of_imag;
}

}  // namespace

Expr reduce_weighted(const ReducedAxes& axes, const Reduction& reduction, const Expr& a,
                     const Expr& weights, const std::optional<Expr>& skipped) {
  const Expr placed = placed_weights(axes, a, weights);
  const ReduceOp widening = reduction.op == ReduceOp::sum ? ReduceOp::sum : ReduceOp::mean;
  const Expr wide = zeros({}, reduce_result_dtype(widening, a.dtype()));
  const Dtype dtype = common_dtype(std::array{wide, weights});
  const Expr values = bare(cast(a, dtype));
  const Expr factors = checked_weights(axes.operation(), placed, part_of(dtype));
  const auto counted = [&](const Expr& each) { return skipped ? where(*skipped, 0, each) : each; };

  if (reduction.op == ReduceOp::var || reduction.op == ReduceOp::std) {
    const Expr spread = weighted_variance(axes, reduction, counted(values), counted(factors));
    return computed(axes.operation(), quietly_cast(node_of(spread), part_of(dtype)));
  }
  const bool skips_nan = skipped && kind_of(dtype) >= Kind::floating;
  const Dims even = even_axes(axes, a.shape(), factors.shape());
  if (reduction.op == ReduceOp::mean && !even.empty() && kind_of(dtype) == Kind::floating) {
    return mean_of_tallies(axes, even, values, factors, skips_nan);
  }
  Expr total = axes.reduce((skips_nan ? values : counted(values)) * factors,
                           {.op = ReduceOp::sum, .skip_nan = skips_nan});
  if (reduction.op == ReduceOp::sum) return total;

  // Unless values are skipped, results that have the same weights share their sum.
  Dims shape = skipped ? a.shape() : factors.shape();
  for (const std::int64_t axis : axes.all()) shape[axis] = a.shape()[axis];
  return quotient(total, axes.reduce(broadcast(counted(factors), shape), {.op = ReduceOp::sum}));
}

}  // namespace nxa::ops
