// The operations that shift or repeat the elements along an axis.
#include "array/axes.hpp"
#include "nxa/ops.hpp"
#include "ops/arguments.hpp"
#include "ops/state.hpp"

namespace nxa {
namespace {

Expr range_along(const Expr& a, int axis, const Range& range) {
  std::vector<Subscript> subscripts(axis, Range{});
  subscripts.emplace_back(range);
  return subscript(a, subscripts);
}

/// `count` copies along an axis: of each element, or else of them all.
Expr copies_along(const Expr& a, int axis, std::int64_t count, bool of_each) {
  if (count == 1) return ops::strong(a);
  Dims apart = a.shape();
  apart.insert(axis + int{of_each}, count);
  const Expr copies = broadcast(unsqueeze(a, {axis + int{of_each}}), apart);
  Dims shape = a.shape();
  shape[axis] *= count;
  const auto same_way = [&](const Expr& coordinate, int own) {
    return copies_along(coordinate, own, count, of_each);
  };
  return ops::moved(copies, Reshape{shape}, ops::selected(ops::labels_of(a), axis, same_way));
}

}  // namespace

Expr diff(const Expr& a, std::int64_t axis) {
  const int along = ops::checked_axis("diff", axis, a.shape());
  const Expr after = range_along(a, along, {.start = 1});
  const Expr before =
      ops::with_labels(range_along(a, along, {.stop = -1}), ops::copy_of_labels(after));
  return kind_of(a.dtype()) == Kind::boolean ? after != before : after - before;
}

Expr roll(const Expr& a, std::int64_t shift, std::optional<std::int64_t> axis) {
  if (!axis && a.rank() != 1) return reshape(roll(flatten(a), shift, 0), a.shape());
  const int along = ops::checked_axis("roll", axis.value_or(0), a.shape());
  const std::int64_t extent = a.shape()[along];
  if (extent == 0 || shift % extent == 0) return ops::strong(a);
  const std::int64_t cut = -(shift % extent);
  return cat({range_along(a, along, {.start = cut}), range_along(a, along, {.stop = cut})}, along);
}

Expr repeat(const Expr& a, std::int64_t count, std::optional<std::int64_t> axis) {
  if (count < 0) ops::fail_in("count", "repeat: the count is {}, below 0", count);
  if (!axis) return repeat(flatten(a), count, 0);
  return copies_along(a, ops::checked_axis("repeat", *axis, a.shape()), count, /*of_each=*/true);
}

Expr tile(const Expr& a, const Dims& counts) {
  Expr result = unsqueeze(a, all_axes(std::max(counts.size() - a.rank(), 0)));
  for (int k = 0; k < counts.size(); ++k) {
    if (counts[k] < 0) ops::fail_in("counts", "tile: {} has a count below 0", counts);
    result = copies_along(result, result.rank() - counts.size() + k, counts[k], /*of_each=*/false);
  }
  return result;
}

}  // namespace nxa
