// Sorting, and what is built on it.
#include <array>

#include "engine/distinct.hpp"
#include "kernels/sorter.hpp"
#include "nxa/ops.hpp"
#include "ops/agreement.hpp"
#include "ops/arguments.hpp"
#include "ops/map.hpp"
#include "ops/promote.hpp"
#include "ops/text.hpp"

namespace nxa {
namespace {

NodePtr as_ordered(const Expr& a) {
  return ops::quietly_cast(node_of(a), ops::ordered_dtype(a.dtype()));
}

/// The first so many of a sort.
struct Prefix {
  std::string_view operation;
  int axis = 0;
  std::int64_t count = 0;
  bool descending = false;
};

/// Without notes, and as if nothing were missing.
Expr plain_order(const Expr& a, const Prefix& prefix) {
  NodePtr values = as_ordered(a);
  if (a.shape()[prefix.axis] > std::int64_t{1} << 32) {  // Too long for an index of 32 bits.
    values = ops::quietly_cast(values, ops::promote(graph::dtype_of(values), Dtype::int64));
  }
  return ops::computed(prefix.operation,
                       graph::sort(values, prefix.axis, prefix.count, {prefix.descending, true}));
}

/// Where it has no NaN to tell of them.
std::optional<Expr> missing_integers(const Expr& a) {
  return kind_of(a.dtype()) < Kind::floating ? ops::missing_of(a) : std::nullopt;
}

Expr order_of(const Expr& a, const Prefix& prefix) {
  const std::optional<Expr> missing = missing_integers(a);
  if (!missing) return plain_order(a, prefix);
  const auto [name, axis, count, descending] = prefix;
  const Expr by_value =
      plain_order(where(*missing, false, bare(a)), {name, axis, a.shape()[axis], descending});
  return gather(by_value, plain_order(gather(*missing, by_value, axis), {name, axis, count}), axis);
}

/// Only where there is one row can the coordinates follow their elements.
ops::LabelsPtr sorted_labels(const Expr& a, const Prefix& prefix) {
  if (a.rank() > 1) return ops::selected(ops::labels_of(a), prefix.axis);
  return ops::selected(ops::labels_of(a), 0, [&](const Expr& coordinate, int own) {
    return take(coordinate, order_of(a, prefix), own);
  });
}

Expr sorted_indices(const Expr& a, const Prefix& prefix) {
  return ops::computed(prefix.operation, node_of(order_of(a, prefix)),
                       {sorted_labels(a, prefix), ops::counted_meaning(a)});
}

Expr sorted_values(const Expr& a, const Prefix& prefix) {
  const auto [name, axis, count, descending] = prefix;
  const ops::MeaningPtr meaning = ops::derived_meaning({&a, 1}, ops::Effect::represents);
  if (const std::optional<Expr> missing = missing_integers(a)) {
    const Expr order = order_of(a, prefix);
    return ops::computed(
        name, node_of(gather(bare(a), order, axis)),
        {sorted_labels(a, prefix), ops::with_missing(meaning, gather(*missing, order, axis))});
  }
  const NodePtr sorted = graph::sort(as_ordered(a), axis, count, {descending});
  return ops::computed(name, ops::quietly_cast(sorted, a.dtype()),
                       {sorted_labels(a, prefix), meaning});
}

Prefix all_of(std::string_view name, const Expr& a, const SortOptions& options) {
  ops::require_order(name, a.dtype());
  const int axis = ops::checked_axis(name, options.axis, a.shape());
  return {name, axis, a.shape()[axis], options.descending};
}

Prefix top_of(std::string_view name, const Expr& a, std::int64_t k, const TopkOptions& options) {
  Prefix prefix = all_of(name, a, {options.axis, !options.smallest});
  if (k < 0 || k > prefix.count) {
    ops::fail_in("k", "{}: k must be from 0 to {}, the extent of axis {} of shape {}, not {}", name,
                 prefix.count, prefix.axis, a.shape(), k);
  }
  prefix.count = k;
  return prefix;
}

/// Each element of an array of rank 1 but the last, and each but the first.
std::array<Expr, 2> neighbours_in(const Expr& a) {
  return {subscript(a, {Range{.stop = -1}}), subscript(a, {Range{.start = 1}})};
}

}  // namespace

Expr sort(const Expr& a, const SortOptions& options) {
  return sorted_values(a, all_of("sort", a, options));
}

Expr argsort(const Expr& a, const SortOptions& options) {
  return sorted_indices(a, all_of("argsort", a, options));
}

Expr topk(const Expr& a, std::int64_t k, const TopkOptions& options) {
  return sorted_values(a, top_of("topk", a, k, options));
}

Expr argtopk(const Expr& a, std::int64_t k, const TopkOptions& options) {
  return sorted_indices(a, top_of("argtopk", a, k, options));
}

Expr permutation(std::int64_t n, std::uint64_t seed) {
  if (n < 0) ops::fail_in("n", "permutation: n must be at least 0, not {}", n);
  return plain_order(uniform({n}, seed, Dtype::float64), {"permutation", 0, n});
}

Expr searchsorted(const Expr& a, const Expr& values, SearchSide side) {
  constexpr std::string_view name = "searchsorted";
  if (a.rank() != 1) fail("{}: the sorted array must have one axis, not shape {}", name, a.shape());
  const Dtype common = ops::promote(a.dtype(), values.dtype());
  ops::require_order(name, common);
  const Expr sought = ops::in_time_units_of(values, a);
  ops::refuse_text(a);
  ops::require_same_units(std::array{a, sought});
  const ops::Notes notes{ops::labels_of(values),
                         ops::elementwise_meaning({&values, 1}, ops::Effect::transforms,
                                                  Dtype::int64, values.shape())};
  const Dtype dtype = missing_integers(a)
                          ? Dtype::float64
                          : ops::ordered_dtype(ops::promote(common, sought.dtype()));
  const Expr sorted = bare(cast(a, dtype));
  if (a.size() == 0)
    return ops::computed(name, node_of(zeros(values.shape(), Dtype::int64)), notes);

  const auto [before, after] = neighbours_in(sorted);
  const Expr falls = any(logical_and(!(before <= after), !isnan(after)));
  const Expr unsorted = ops::computed(
      name, graph::guard(node_of(falls), compose("{}: the array is not in rising order; sort or "
                                                 "flip it first",
                                                 name)));
  const NodePtr places = graph::search(node_of(sorted), ops::quietly_cast(node_of(sought), dtype),
                                       side == SearchSide::right);
  return ops::computed(name, node_of(ops::computed(name, places) + unsorted), notes);
}

Expr unique(const Expr& a, const Options& options) {
  ops::require_order("unique", a.dtype());
  const ops::MeaningPtr meaning = ops::derived_meaning({&a, 1}, ops::Effect::represents);
  const std::optional<Expr> missing = missing_integers(a);
  const Expr values = missing ? compress(bare(a), !*missing, 0, options) : bare(a);
  const std::optional<Array> few = few_distinct(as_ordered(values), options);
  Expr sorted = few ? Expr(*few) : sort(flatten(values));
  if (sorted.size() > 0) {
    const auto [before, after] = neighbours_in(sorted);
    Expr is_new = cat({ones({1}, Dtype::boolean), logical_and(before != after, !isnan(before))});
    if (ops::is_masked(a)) is_new = logical_and(is_new, !isnan(sorted));
    sorted = compress(sorted, is_new, 0, options);
  }
  return ops::computed("unique", ops::quietly_cast(node_of(sorted), a.dtype()),
                       {nullptr, ops::unmasked(meaning)});
}

}  // namespace nxa
