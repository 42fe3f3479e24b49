// A copy between blocks in the normal form that copy_block's loops work on.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace nxa {

/// An axis of a copy, with its strides on both sides in bytes.
struct CopyAxis {
  std::int64_t extent;
  std::int64_t from;
  std::int64_t to;
};

/// A list of axes, innermost first, that never allocates.
class CopyAxes {
 public:
  /// Axes have two elements or more, so no block has this many.
  static constexpr int capacity = 64;

  CopyAxes() = default;
  CopyAxes(const CopyAxes& other) : size_(other.size_) {
    std::copy_n(other.axes_.begin(), size_, axes_.begin());
  }
  CopyAxes& operator=(const CopyAxes&) = delete;

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  CopyAxis& operator[](int i) { return axes_[i]; }
  const CopyAxis& operator[](int i) const { return axes_[i]; }
  [[nodiscard]] const CopyAxis* begin() const { return axes_.data(); }
  [[nodiscard]] const CopyAxis* end() const { return axes_.data() + size_; }

  void push_back(CopyAxis axis) { axes_[size_++] = axis; }

  /// Removes axis `i`, and returns it.
  CopyAxis take(int i) {
    const CopyAxis axis = axes_[i];
    for (--size_; i < size_; ++i) axes_[i] = axes_[i + 1];
    return axis;
  }

 private:
  std::array<CopyAxis, capacity> axes_;
  int size_ = 0;
};

struct StridedCopy {
  const std::byte* from;
  std::byte* to;
  std::int64_t width;  ///< The bytes of an item: the longest run that both sides share.
  CopyAxes axes;       ///< By increasing `to`, which is positive. No two can merge.

  /// Makes the copy walk `axis` from its other end.
  void reverse(CopyAxis& axis) {
    from += (axis.extent - 1) * axis.from;
    to += (axis.extent - 1) * axis.to;
    axis = {axis.extent, -axis.from, -axis.to};
  }
};

/// Calls `visit(from, to)` at each index of `axes`. Those may be pointers or offsets.
template <class From, class To, class Visit>
void for_each_position(const CopyAxes& axes, From from, To to, Visit visit) {
  std::array<std::int64_t, CopyAxes::capacity> index;
  const int rank = axes.size();
  const CopyAxis inner = rank > 0 ? axes[0] : CopyAxis{1, 0, 0};
  for (int k = 1; k < rank; ++k) index[k] = 0;
  while (true) {
    for (std::int64_t i = 0; i < inner.extent; ++i) visit(from + i * inner.from, to + i * inner.to);
    int k = 1;
    for (; k < rank && ++index[k] == axes[k].extent; ++k) {
      index[k] = 0;
      from -= (axes[k].extent - 1) * axes[k].from;
      to -= (axes[k].extent - 1) * axes[k].to;
    }
    if (k >= rank) return;
    from += axes[k].from;
    to += axes[k].to;
  }
}

/// Copies from `piece` to twice `piece` bytes, in two moves that may overlap.
template <int piece>
void copy_both_ends(const std::byte* from, std::byte* to, std::int64_t bytes) {
  std::memcpy(to, from, piece);
  std::memcpy(to + bytes - piece, from + bytes - piece, piece);
}

/// Does the copy and returns true if it is a transpose that vectors speed up: one whose items lie
/// side by side along one axis of the source, and along another of the destination.
[[nodiscard]] bool try_transpose(const StridedCopy& copy);

/// Where short pieces of the source give the destination's bytes in a repeating order (a reversal,
/// a small step, swapped channels), copies all but the end of each run, and leaves the rest in
/// `copy`.
void shuffle_what_repeats(StridedCopy& copy);

}  // namespace nxa
