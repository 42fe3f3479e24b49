#pragma once

#include <cstddef>
#include <cstdint>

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
};

}  // namespace nxa
