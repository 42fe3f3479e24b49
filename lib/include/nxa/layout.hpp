#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "nxa/dims.hpp"

namespace nxa {

inline constexpr int max_rank = 32;

/// The limit on the product of a shape's non-zero extents, and on the end of a span.
inline constexpr std::int64_t max_elements = std::int64_t{1} << 53;

/// The positions from `lo` up to, but without, `hi`.
struct Span {
  std::int64_t lo = 0;
  std::int64_t hi = 0;

  friend bool operator==(const Span&, const Span&) = default;
};

/// Where an array's elements lie: index `i` is at position `offset + sum(i[k] * strides[k])`,
/// counted in elements. Strides may be zero or negative; positions may not be negative.
///
/// An immutable value in canonical form: an axis of extent 1 has stride 0, and a layout without
/// elements has offset 0 and all strides 0. So two layouts that map indices alike are equal.
class Layout {
 public:
  /// Rank 0: one element, at position 0.
  Layout() = default;

  /// C order from position 0. Throws Error, naming the axis, past the limits above.
  explicit Layout(const Dims& shape);

  /// Throws Error, naming the axis, past the limits above or if a position would be negative.
  Layout(Dims shape, Dims strides, std::int64_t offset = 0);

  [[nodiscard]] const Dims& shape() const { return shape_; }
  [[nodiscard]] const Dims& strides() const { return strides_; }
  [[nodiscard]] std::int64_t offset() const { return offset_; }
  [[nodiscard]] int rank() const { return shape_.size(); }

  /// The number of elements.
  [[nodiscard]] std::int64_t size() const;

  /// From the lowest position reached to one past the highest; [0, 0) without elements.
  [[nodiscard]] Span span() const;

  /// Whether element `k` in C order lies at `offset + k`.
  [[nodiscard]] bool contiguous() const;

  /// Whether each |stride| exceeds the reach of all smaller ones, so no element is reached twice.
  [[nodiscard]] bool distinct() const;

  /// Throws Error unless `index` has one entry for each axis, from 0 to below its extent.
  [[nodiscard]] std::int64_t position(const Dims& index) const;

  friend bool operator==(const Layout&, const Layout&) = default;

 private:
  Dims shape_;
  Dims strides_;
  std::int64_t offset_ = 0;
};

/// The layouts with as few axes as keep their C order, and at least one: axes of extent 1 go, and
/// neighbours merge where they form one run in all of them. Throws Error if the shapes differ.
[[nodiscard]] std::vector<Layout> coalesce(std::span<const Layout> layouts);

}  // namespace nxa

template <>
struct std::hash<nxa::Layout> {
  std::size_t operator()(const nxa::Layout& layout) const noexcept;
};
