#pragma once

#include <optional>

#include "nxa/buffer.hpp"
#include "nxa/dims.hpp"
#include "nxa/dtype.hpp"
#include "nxa/layout.hpp"
#include "nxa/move.hpp"

namespace nxa {

/// A dtype, a layout and a buffer. Copying an Array copies the handle, not the elements.
/// nxa/access.hpp reaches the elements, and nxa/transfer.hpp copies them.
///
/// Element `p` of a `b`-bit dtype occupies bits `p * b` to `p * b + b - 1` of the buffer, counted
/// from the lowest bit of its first byte.
class Array {
 public:
  /// A fresh C-contiguous array of zeros.
  Array(Dtype dtype, const Dims& shape);
  Array(Dtype dtype, const Dims& shape, Device device);

  /// Throws Error if the layout reaches past the buffer, or the buffer is not aligned for the
  /// dtype. An array without elements passes both tests.
  Array(Dtype dtype, Layout layout, Buffer buffer);

  [[nodiscard]] Dtype dtype() const { return dtype_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const Buffer& buffer() const { return buffer_; }
  [[nodiscard]] Device device() const { return buffer_.device(); }
  [[nodiscard]] const Dims& shape() const { return layout_.shape(); }
  [[nodiscard]] int rank() const { return layout_.rank(); }
  [[nodiscard]] std::int64_t size() const { return layout_.size(); }

  /// The moved array over the same buffer, or nothing for a Reshape that has no view.
  /// Throws Error if the move does not fit.
  [[nodiscard]] std::optional<Array> view(const Move& move) const;

  /// The same bits read as `dtype`, or nothing if no view does that. Throws as shape_after_bitcast.
  [[nodiscard]] std::optional<Array> view_as(Dtype dtype) const;

 private:
  Dtype dtype_;
  Layout layout_;
  Buffer buffer_;
};

}  // namespace nxa
