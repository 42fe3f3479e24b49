#include "array/axes.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "base/fail.hpp"
#include "nxa/layout.hpp"

namespace nxa {

void check_shape(const Dims& shape) {
  if (shape.size() > max_rank) fail("rank {} is above the limit of {}", shape.size(), max_rank);
  std::int64_t elements = 1;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t extent = shape[axis];
    if (extent < 0) fail("axis {} of shape {} has a negative extent", axis, shape);
    if (__builtin_mul_overflow(elements, std::max<std::int64_t>(extent, 1), &elements) ||
        elements > max_elements) {
      fail("shape {} passes the limit of 2^53 elements at axis {}", shape, axis);
    }
  }
}

std::int64_t dot(const Dims& index, const Dims& strides) {
  return std::inner_product(index.begin(), index.end(), strides.begin(), std::int64_t{0});
}

Dims c_strides(const Dims& shape) { return dense_strides(shape, all_axes(shape.size())); }

Dims dense_strides(const Dims& shape, const Dims& order) {
  Dims strides = Dims::filled(shape.size(), 0);
  std::int64_t stride = 1;
  for (int k = order.size() - 1; k >= 0; --k) {
    strides[order[k]] = stride;
    stride *= std::max<std::int64_t>(shape[order[k]], 1);
  }
  return strides;
}

Dims all_axes(int rank) {
  Dims axes = Dims::filled(rank, 0);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Dims memory_order(const Dims& strides) {
  Dims axes = all_axes(strides.size());
  std::sort(axes.begin(), axes.end(), [&](std::int64_t a, std::int64_t b) {
    return std::pair(std::abs(strides[b]), a) < std::pair(std::abs(strides[a]), b);
  });
  return axes;
}

Dims pick(const Dims& values, const Dims& axes) {
  Dims picked;
  for (const std::int64_t axis : axes) picked.push_back(values[axis]);
  return picked;
}

Dims other_axes(int rank, const Dims& axes) {
  Dims others;
  for (int axis = 0; axis < rank; ++axis) {
    if (std::find(axes.begin(), axes.end(), axis) == axes.end()) others.push_back(axis);
  }
  return others;
}

Dims unravel(std::int64_t number, const Dims& shape) {
  Dims index = shape;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    index[axis] = number % shape[axis];
    number /= shape[axis];
  }
  return index;
}

}  // namespace nxa
