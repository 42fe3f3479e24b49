#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/elementwise.hpp"

namespace nxa {

/// One link of a chain: an elementwise operation, or else a cast.
struct Step {
  std::optional<MapOp> op;
  Overflow overflow = Overflow::warn;
  std::string label;  ///< Of a cast that reports lost range.
  Dtype dtype{};      ///< Of the result.

  /// The values that it takes, which are numbered: first the chain's inputs, then the results of
  /// its steps.
  std::vector<int> arguments;
};

}  // namespace nxa
