#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

#include "array/axes.hpp"
#include "kernels/cast.hpp"
#include "kernels/measure.hpp"

namespace nxa {

/// Holds every real element of every dtype exactly, and the square of every float64.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

inline constexpr std::int64_t measured_strip = 1024;

/// Whether float64 may round the dtype's elements.
[[nodiscard]] inline bool is_wide_integer(Dtype dtype) {
  return dtype == Dtype::int64 || dtype == Dtype::uint64;
}

/// A strip of real elements as float64, followed by NaN up to a multiple of measure_lanes.
class Widened {
 public:
  explicit Widened(Dtype dtype) : dtype_(dtype), widen_(dtype, Dtype::float64, Overflow::warn) {}

  /// `count` is at most measured_strip, and `elements` stay valid until the next load.
  void load(const std::byte* elements, std::int64_t count) {
    elements_ = elements;
    padded_count_ = ceil_div(count, measure_lanes) * measure_lanes;
    widen_(elements, reinterpret_cast<std::byte*>(values_.data()), count);
    std::fill(values_.begin() + count, values_.begin() + padded_count_,
              std::numeric_limits<double>::quiet_NaN());
  }

  [[nodiscard]] const double* data() const { return values_.data(); }
  [[nodiscard]] std::int64_t padded_count() const { return padded_count_; }

  [[nodiscard]] Exact exact(std::int64_t i) const {
    if (!is_wide_integer(dtype_)) return values_[i];
    std::uint64_t bits = 0;
    std::memcpy(&bits, elements_ + i * sizeof bits, sizeof bits);
    return dtype_ == Dtype::int64 ? Exact(static_cast<std::int64_t>(bits)) : Exact(bits);
  }

 private:
  alignas(64) std::array<double, measured_strip> values_;
  Dtype dtype_;
  CastKernel widen_;
  const std::byte* elements_ = nullptr;
  std::int64_t padded_count_ = 0;
};

}  // namespace nxa
