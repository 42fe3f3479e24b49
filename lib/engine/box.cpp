#include "engine/box.hpp"

#include <algorithm>
#include <numeric>

#include "nxa/move.hpp"

namespace nxa {

Box Box::part(const Dims& first, const Dims& counts) const {
  Box box = *this;
  for (int axis = 0; axis < rank(); ++axis) {
    box.set(axis, start[axis] + first[axis] * step[axis], counts[axis], step[axis]);
  }
  return box;
}

void Box::set(int axis, std::int64_t first, std::int64_t indices, std::int64_t apart) {
  start[axis] = first;
  count[axis] = indices;
  step[axis] = indices > 1 ? apart : 1;
}

Box whole_box(const Dims& shape) {
  return {Dims::filled(shape.size(), 0), shape, Dims::filled(shape.size(), 1)};
}

Box bounding_box(const Box& a, const Box& b) {
  Box box = a;
  for (int axis = 0; axis < a.rank(); ++axis) {
    const std::int64_t first = std::min(a.start[axis], b.start[axis]);
    const std::int64_t last = std::max(a.last(axis), b.last(axis));
    std::int64_t step = std::abs(a.start[axis] - b.start[axis]);
    if (a.count[axis] > 1) step = std::gcd(step, a.step[axis]);
    if (b.count[axis] > 1) step = std::gcd(step, b.step[axis]);
    box.set(axis, first, step == 0 ? 1 : (last - first) / step + 1, step);
  }
  return box;
}

Layout layout_of_box(const Layout& layout, const Box& box) {
  if (box.count == layout.shape()) return layout;
  return *layout_after(layout, Slice{box.start, box.count, box.step});
}

}  // namespace nxa
