#pragma once

#include <cstddef>
#include <cstdint>

#include "array/axes.hpp"
#include "engine/source.hpp"
#include "nxa/layout.hpp"

namespace nxa {

/// Equally long runs of positions that cover a layout's elements, and where those elements lie once
/// the runs are gathered end to end. Repeated and overlapping elements are gathered once.
class Runs {
 public:
  /// A run goes on through gaps of up to `longest_gap` positions. The layout has elements.
  Runs(const Layout& layout, std::int64_t longest_gap);

  [[nodiscard]] std::int64_t count() const { return product(outer_shape_); }
  [[nodiscard]] std::int64_t length() const { return length_; }
  [[nodiscard]] std::int64_t elements() const { return count() * length_; }

  /// Whether the gathered runs start with the layout's elements, dense and in C order.
  [[nodiscard]] bool gather_in_c_order() const { return is_dense({nullptr, {}, shape_, strides_}); }

  /// The layout's elements among the runs that are gathered at `data`.
  [[nodiscard]] ConstBlock block(const std::byte* data, Dtype dtype) const {
    return {data + offset_ * width_of(dtype), dtype, shape_, strides_};
  }

  /// Where run `number` starts.
  [[nodiscard]] std::int64_t position(std::int64_t number) const {
    return first_ + dot(unravel(number, outer_shape_), outer_strides_);
  }

  /// Calls `visit(position, gathered)` for each run: where it starts, before and after gathering.
  template <class Visit>
  void for_each(Visit visit) const {
    std::int64_t gathered = 0;
    for_each_index(outer_shape_, [&](const Dims& index) {
      visit(first_ + dot(index, outer_strides_), gathered);
      gathered += length_;
    });
  }

 private:
  std::int64_t first_;
  std::int64_t length_ = 1;
  Dims outer_shape_;
  Dims outer_strides_;
  Dims shape_;
  Dims strides_;
  std::int64_t offset_ = 0;
};

/// Copying this much takes about as long as one more system call.
inline constexpr std::int64_t longest_gap_bytes = 2048;

/// The runs in which `layout`, a view of the source's positions, is cheapest to read.
[[nodiscard]] Runs runs_to_read(const FlatSource& source, const Layout& layout);

/// Gathers the runs at `to`, which has room for their elements, on up to so many threads.
ConstBlock read_runs(FlatSource& source, const Runs& runs, std::byte* to, int readers = 1);

}  // namespace nxa
