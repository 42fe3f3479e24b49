// Elements as text, for the terminal and for text formats.
#pragma once

#include <cstddef>
#include <string>

#include "kernels/cast.hpp"
#include "nxa/array.hpp"

namespace nxa {

enum class NumberStyle {
  plain,  ///< nan, -inf, 1.0+2.0j
  csv,    ///< As plain, but booleans are 0 and 1, which every reader of CSV takes.
  json,   ///< "NaN", "-Infinity", [1.0, 2.0]
};

/// Writes elements of one dtype. Integers are exact, and booleans `true` or `false`. A float is the
/// shortest decimal that reads back to the same float64, or float32 for the narrower ones, and
/// always has a point or an exponent. Safe to call from many threads.
class NumberText {
 public:
  NumberText(Dtype dtype, NumberStyle style);

  /// Appends the element, which lies as in a Block, to `text`.
  void append(const std::byte* element, std::string& text) const;

 private:
  Dtype wide_;
  CastKernel widen_;
  NumberStyle style_;
};

/// All of `array` on one line: "[[1, 2], [3, 4]]", a bare value at rank 0, and "[]" if it is empty.
[[nodiscard]] std::string nested_list(const Array& array, NumberStyle style);

}  // namespace nxa
