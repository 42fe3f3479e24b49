#include "array/kept_view.hpp"

#include <algorithm>
#include <utility>

#include "array/axes.hpp"
#include "array/dtype.hpp"

namespace nxa {
namespace {

/// Each element of a broadcast once, and every axis toward higher positions.
Slice ascending(const Layout& layout) {
  Slice slice;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const std::int64_t extent = layout.shape()[axis];
    const std::int64_t stride = layout.strides()[axis];
    slice.start.push_back(stride < 0 ? extent - 1 : 0);
    slice.count.push_back(stride == 0 ? std::min<std::int64_t>(extent, 1) : extent);
    slice.step.push_back(stride < 0 ? -1 : 1);
  }
  return slice;
}

}  // namespace

KeptView keep_view(const Layout& layout, Dtype dtype) {
  Slice slice = ascending(layout);
  Span span = layout.span();
  if (is_sub_byte(dtype)) span.lo -= span.lo % (8 / bits_of(dtype));
  if (packed_bytes(dtype, span.hi - span.lo) <= packed_bytes(dtype, product(slice.count))) {
    return {.layout = {layout.shape(), layout.strides(), layout.offset() - span.lo}, .span = span};
  }
  Dims order = memory_order(layout.strides());
  Dims strides = dense_strides(slice.count, order);
  const std::int64_t offset = dot(slice.start, strides);
  for (int axis = 0; axis < layout.rank(); ++axis) {
    strides[axis] *= layout.strides()[axis] == 0 ? 0 : slice.step[axis];
  }
  return {.layout = {layout.shape(), std::move(strides), offset},
          .slice = std::move(slice),
          .permute = {std::move(order)}};
}

}  // namespace nxa
