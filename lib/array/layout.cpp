#include "nxa/layout.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "array/axes.hpp"
#include "base/fail.hpp"

namespace nxa {
Layout::Layout(const Dims& shape) : shape_(shape), strides_(shape) {
  check_shape(shape);
  std::int64_t run = size() == 0 ? 0 : 1;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    strides_[axis] = shape[axis] == 1 ? 0 : run;
    run *= shape[axis];
  }
}

Layout::Layout(Dims shape, Dims strides, std::int64_t offset)
    : shape_(std::move(shape)), strides_(std::move(strides)), offset_(offset) {
  check_shape(shape_);
  if (strides_.size() != rank()) {
    fail("shape {} needs {} strides, but got {}", shape_, rank(), strides_);
  }
  if (size() == 0) {
    strides_ = Dims::filled(rank(), 0);
    offset_ = 0;
    return;
  }
  if (offset_ < 0 || offset_ >= max_elements) fail("offset {} is not from 0 to 2^53", offset_);
  std::int64_t room_below = offset_;
  std::int64_t room_above = max_elements - 1 - offset_;
  for (int axis = 0; axis < rank(); ++axis) {
    std::int64_t& stride = strides_[axis];
    const std::int64_t steps = shape_[axis] - 1;
    if (steps == 0) {
      stride = 0;
    } else if (stride < -(room_below / steps)) {
      fail("axis {} of shape {}, with strides {} from offset {}, reaches a negative position", axis,
           shape_, strides_, offset_);
    } else if (stride > room_above / steps) {
      fail("axis {} of shape {}, with strides {}, reaches past the limit of 2^53 positions", axis,
           shape_, strides_);
    }
    (stride < 0 ? room_below : room_above) -= std::abs(stride) * steps;
  }
}

std::int64_t Layout::size() const { return product(shape_); }

Span Layout::span() const {
  if (size() == 0) return {};
  Span span{offset_, offset_ + 1};
  for (int axis = 0; axis < rank(); ++axis) {
    (strides_[axis] < 0 ? span.lo : span.hi) += strides_[axis] * (shape_[axis] - 1);
  }
  return span;
}

bool Layout::contiguous() const {
  if (size() == 0) return true;
  std::int64_t run = 1;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (shape_[axis] > 1 && strides_[axis] != run) return false;
    run *= shape_[axis];
  }
  return true;
}

bool Layout::distinct() const {
  if (size() == 0) return true;
  const Dims order = memory_order(strides_);
  std::int64_t reach = 0;
  for (int k = rank() - 1; k >= 0; --k) {
    const std::int64_t stride = std::abs(strides_[order[k]]);
    const std::int64_t steps = shape_[order[k]] - 1;
    if (steps > 0 && stride <= reach) return false;
    reach += stride * steps;
  }
  return true;
}

std::int64_t Layout::position(const Dims& index) const {
  if (index.size() != rank()) fail("index {} does not have the rank of shape {}", index, shape_);
  for (int axis = 0; axis < rank(); ++axis) {
    if (index[axis] < 0 || index[axis] >= shape_[axis]) {
      fail("index {} is outside shape {} on axis {}", index, shape_, axis);
    }
  }
  return offset_ + dot(index, strides_);
}

}  // namespace nxa

std::size_t std::hash<nxa::Layout>::operator()(const nxa::Layout& layout) const noexcept {
  std::uint64_t state = 0;
  const auto mix = [&](std::int64_t value) {
    constexpr std::uint64_t odd_mixer = 0x9e3779b97f4a7c15;
    state = (state + odd_mixer + static_cast<std::uint64_t>(value)) * odd_mixer;
    state ^= state >> 32;
  };
  mix(layout.offset());
  std::ranges::for_each(layout.shape(), mix);
  std::ranges::for_each(layout.strides(), mix);
  return state;
}
