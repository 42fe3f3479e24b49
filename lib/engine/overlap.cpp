#include "engine/overlap.hpp"

#include <algorithm>
#include <numeric>

namespace nxa {
namespace {

/// Sets one axis of both results, by trying the indices of `coarse` until `fine` has one too.
bool overlap_along(int axis, const Box& coarse, const Box& fine, Box& in_coarse, Box& in_fine) {
  const std::int64_t start = coarse.start[axis];
  const std::int64_t step = coarse.step[axis];
  const std::int64_t last = std::min(coarse.last(axis), fine.last(axis));
  const std::int64_t divisor = std::gcd(step, fine.step[axis]);
  const std::int64_t period = fine.step[axis] / divisor;
  const std::int64_t first = ceil_div(std::max<std::int64_t>(fine.start[axis] - start, 0), step);
  for (std::int64_t i = first; i < first + period && start + i * step <= last; ++i) {
    const std::int64_t into_fine = start + i * step - fine.start[axis];
    if (into_fine % fine.step[axis] != 0) continue;
    const std::int64_t count = ((last - start) / step - i) / period + 1;
    in_coarse.set(axis, i, count, period);
    in_fine.set(axis, into_fine / fine.step[axis], count, step / divisor);
    return true;
  }
  return false;
}

}  // namespace

std::optional<Overlap> overlap_of(const Box& first, const Box& second) {
  Overlap overlap{first, second};
  for (int axis = 0; axis < first.rank(); ++axis) {
    const bool meet = first.step[axis] >= second.step[axis]
                          ? overlap_along(axis, first, second, overlap.in_first, overlap.in_second)
                          : overlap_along(axis, second, first, overlap.in_second, overlap.in_first);
    if (!meet) return std::nullopt;
  }
  return overlap;
}

std::int64_t elements_before(const Box& whole, const Box& part) {
  const Dims strides = c_strides(whole.count);
  std::int64_t before = 0;
  std::int64_t rows = 1;
  for (int axis = 0; axis < whole.rank(); ++axis) {
    before += rows * (part.start[axis] - whole.start[axis]) * strides[axis];
    rows *= part.count[axis];
  }
  return before;
}

}  // namespace nxa
