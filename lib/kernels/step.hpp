#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kernels/elementwise.hpp"
#include "nxa/message.hpp"

namespace nxa {

inline constexpr int most_arguments = 4;

/// One link of a chain: an elementwise operation, or else a cast.
struct Step {
  std::optional<MapOp> op;
  Overflow overflow = Overflow::warn;
  std::shared_ptr<const Message> failure;  ///< If set, all that is said when a cast loses range.
  std::string label;                       ///< Of a cast that reports lost range.
  Dtype dtype{};                           ///< Of the result.

  /// The values that it takes, which are numbered: first the chain's inputs, then the results of
  /// its steps.
  std::vector<int> arguments;
};

}  // namespace nxa
