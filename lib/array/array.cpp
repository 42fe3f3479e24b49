#include "nxa/array.hpp"

#include <utility>

#include "array/dtype.hpp"
#include "base/fail.hpp"

namespace nxa {

Array::Array(Dtype dtype, const Dims& shape)
    : dtype_(dtype), layout_(shape), buffer_(Buffer::allocate(packed_bytes(dtype, size()))) {}

Array::Array(Dtype dtype, Layout layout, Buffer buffer)
    : dtype_(dtype), layout_(std::move(layout)), buffer_(std::move(buffer)) {
  if (size() == 0) return;
  if (const std::int64_t needed = packed_bytes(dtype, layout_.span().hi); needed > buffer_.size()) {
    fail("{} {} with strides {} and offset {} needs {} bytes, but the buffer has {}", dtype,
         shape(), layout_.strides(), layout_.offset(), needed, buffer_.size());
  }
  if (buffer_.address() % alignment_of(dtype) != 0) {
    fail("{} needs a buffer that is aligned to {} bytes", dtype, alignment_of(dtype));
  }
}

std::optional<Array> Array::view(const Move& move) const {
  const std::optional<Layout> moved = layout_after(layout_, move);
  if (!moved) return std::nullopt;
  return Array(dtype_, *moved, buffer_);
}

std::optional<Array> Array::view_as(Dtype dtype) const {
  const std::optional<Layout> recast = layout_after_bitcast(layout_, dtype_, dtype);
  if (!recast || (size() > 0 && buffer_.address() % alignment_of(dtype) != 0)) return std::nullopt;
  return Array(dtype, *recast, buffer_);
}

}  // namespace nxa
