#include "array/coalesce.hpp"

#include <algorithm>
#include <vector>

#include "array/axes.hpp"
#include "base/fail.hpp"
#include "nxa/layout.hpp"

namespace nxa {

void coalesce(Dims& shape, std::span<Dims> strides) {
  const std::int64_t elements = product(shape);
  if (elements <= 1) {
    shape = {elements};
    std::fill(strides.begin(), strides.end(), Dims{0});
    return;
  }
  int rank = 0;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t extent = shape[axis];
    if (extent == 1) continue;
    const auto continues_run = [&](const Dims& s) { return s[rank - 1] == s[axis] * extent; };
    if (rank > 0 && std::all_of(strides.begin(), strides.end(), continues_run)) {
      shape[rank - 1] *= extent;
    } else {
      shape[rank++] = extent;
    }
    for (Dims& s : strides) s[rank - 1] = s[axis];
  }
  while (shape.size() > rank) {
    shape.pop_back();
    for (Dims& s : strides) s.pop_back();
  }
}

std::vector<Layout> coalesce(std::span<const Layout> layouts) {
  if (layouts.empty()) return {};
  Dims shape = layouts.front().shape();
  std::vector<Dims> strides;
  for (const Layout& layout : layouts) {
    if (layout.shape() != shape) fail("coalesce: shapes {} and {} differ", shape, layout.shape());
    strides.push_back(layout.strides());
  }
  coalesce(shape, strides);
  std::vector<Layout> merged;
  merged.reserve(layouts.size());
  for (std::size_t i = 0; i < layouts.size(); ++i) {
    merged.emplace_back(shape, strides[i], layouts[i].offset());
  }
  return merged;
}

}  // namespace nxa
