// bincount and histogram.
#include <limits>

#include "attributes/numbers.hpp"
#include "nxa/ops.hpp"
#include "ops/agreement.hpp"
#include "ops/arguments.hpp"
#include "ops/map.hpp"
#include "ops/promote.hpp"

namespace nxa {
namespace {

using ops::fail_in;

/// How often each number below `bins` occurs among int64 `numbers`. The others are -1.
NodePtr counts_of(const Expr& numbers, std::int64_t bins) {
  constexpr std::int64_t most_bins_of_a_task = 1 << 17;
  if (bins > 0 && bins <= most_bins_of_a_task && numbers.size() > 0) {
    return graph::bin_counts(node_of(numbers), bins);
  }
  const Expr counts = scatter(zeros({bins + 1}, Dtype::int64), flatten(numbers), 1, {.add = true});
  return node_of(subscript(counts, {Range{.stop = -1}}));
}

/// `edges`, whose evaluation fails unless all of `holds` is true.
Expr checked_edges(const Expr& edges, const Expr& holds, std::string_view failure) {
  const NodePtr failed = graph::guard(node_of(!all(holds)), compose("histogram: {}", failure));
  return where(ops::computed("histogram", failed), 0, edges);
}

Expr given_edges(const Expr& edges) {
  if (edges.rank() != 1 || edges.size() < 2 || kind_of(edges.dtype()) == Kind::complex) {
    fail_in("bins", "histogram: bins must be an integer or at least two real edges, not {} {}",
            edges.dtype(), edges.shape());
  }
  const Expr plain = bare(edges);
  const Expr rises = subscript(plain, {Range{.stop = -1}}) <= subscript(plain, {Range{.start = 1}});
  return checked_edges(plain, rises, "the edges of the bins must not fall");
}

/// The least and the greatest value, or 0 and 1 if there is none.
Expr extremes_of(const Expr& values) {
  Expr unit = cast(arange(0, 2), values.dtype());
  if (values.size() == 0) return unit;
  const Expr extremes = stack({min(values, {.skipna = true}), max(values, {.skipna = true})});
  return where(isnan(extremes), unit, extremes);
}

/// By NumPy's steps, so that each value falls on the same side of each edge.
Expr even_edges(const Expr& values, std::int64_t bins, const std::optional<Expr>& range) {
  if (bins < 1 || bins >= max_elements) {
    fail_in("bins", "histogram: there must be from 1 to 2^53 bins, not {}", bins);
  }
  if (range && (range->shape() != Dims{2} || kind_of(range->dtype()) == Kind::complex)) {
    fail_in("range", "histogram: range must be two real numbers, as in [0, 1]");
  }
  const Expr ends = range ? bare(cast(*range, Dtype::float64)) : extremes_of(values);
  const Expr margin = cast(subscript(ends, {0}) == subscript(ends, {1}), ends.dtype()) / 2;
  const Expr low = subscript(ends, {0}) - margin;
  const Expr high = subscript(ends, {1}) + margin;
  const Expr left = cast(arange(0, bins), ends.dtype()) * ((high - low) / bins) + low;
  const Expr edges = cast(cat({left, unsqueeze(high, {0})}), values.dtype());
  return checked_edges(edges, logical_and(low <= high, isfinite(high - low)),
                       range ? "the range must be finite, and its low end come first"
                             : "the values have no finite range; give one, as in range=[0, 1]");
}

}  // namespace

Expr bincount(const Expr& a, std::int64_t minlength, const Options& options) {
  const ops::MeaningPtr meaning = ops::counted_meaning(a);
  if (kind_of(a.dtype()) > Kind::integer && a.size() > 0) {
    fail("bincount: takes integers, not {}; cast them first, or use histogram", a.dtype());
  }
  if (minlength < 0) fail_in("minlength", "bincount: minlength is {}, below 0", minlength);
  Expr numbers = bare(cast(a, Dtype::int64));
  if (const std::optional<Expr> missing = ops::missing_of(a))
    numbers = where(*missing, -1, numbers);
  std::int64_t bins = minlength;
  if (a.size() > 0) {
    const Expr given = bare(nan_to_num(cast(a, Dtype::int64)));
    const auto ends =
        elements_of<std::int64_t>(evaluate(stack({min(given), max(numbers)}), options));
    if (ends[0] < 0) fail("bincount: takes no negative integers, but there is {}", ends[0]);
    if (ends[1] >= max_elements) fail("bincount: {} is too large to have a bin", ends[1]);
    bins = std::max(bins, ends[1] + 1);
  }
  return ops::computed("bincount", counts_of(numbers, bins), {nullptr, meaning});
}

Expr histogram(const Expr& a, const HistogramOptions& options) {
  ops::require_order("histogram", a.dtype());
  const ops::MeaningPtr meaning = ops::counted_meaning(a);
  const Expr values = bare(cast(a, ops::mean_dtype(a.dtype())));
  const auto* given = std::get_if<Expr>(&options.bins);
  if (given != nullptr && options.range)
    fail_in("range", "histogram: takes edges or a range, not both");
  const Expr edges = given != nullptr
                         ? given_edges(*given)
                         : even_edges(values, std::get<std::int64_t>(options.bins), options.range);

  const Expr left = subscript(edges, {Range{.stop = -1}});
  const Dtype common = ops::promote(edges.dtype(), values.dtype());
  const NodePtr passed = graph::search(node_of(cast(left, common)), node_of(cast(values, common)),
                                       /*after_equals=*/true);
  const Expr bin =
      where(values <= subscript(edges, {-1}), ops::computed("histogram", passed) - 1, -1);
  const Expr counts = ops::computed("histogram", counts_of(bin, left.size()), {nullptr, meaning});

  Variable labels = ops::with_meaning(left, [](ops::Meaning& own) { own.name = "bin"; });
  Attributes attributes = Variable(a).attributes();
  std::erase_if(attributes,
                [](auto& each) { return each.name != "units" && each.name != "calendar"; });
  labels.set_attributes(std::move(attributes));
  return with_coordinate(name_axes(counts, {"bin"}), "bin", labels.values());
}

}  // namespace nxa
