#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/cast_loops.hpp"
#include "nxa/dtype.hpp"

namespace nxa {

/// Converts contiguous elements, as they lie in a Block, from one dtype to another: each value is
/// rounded once. Cheap to copy, and safe to call from many threads.
class CastKernel {
 public:
  /// Overflow::warn and Overflow::error give the same values; the caller warns or fails.
  /// Overflow::wrap needs two integer dtypes.
  CastKernel(Dtype from, Dtype to, Overflow overflow);

  /// Returns whether a value lost range, which under saturate and wrap none does.
  /// `from` and `to` do not overlap, and nothing past `count` elements is touched.
  bool operator()(const std::byte* from, std::byte* to, std::int64_t count) const;

 private:
  void add(CastLoop loop) { steps_.at(step_count_++) = loop; }
  void add_real(Dtype from, Dtype to, Overflow overflow);
  void add_to_integer(Dtype from, Dtype to, Overflow overflow);
  void add_to_float(Dtype from, Dtype to, Overflow overflow);
  bool run_in_strips(const std::byte* from, std::byte* to, std::int64_t count) const;

  std::array<CastLoop, 3> steps_{};  // Each feeds the next. With none, the bits are copied.
  int step_count_ = 0;
  int parts_ = 1;  // 2 between complex dtypes, whose parts are cast as real numbers.
  int from_width_;
  int to_width_;
  bool reports_loss_;
};

}  // namespace nxa
