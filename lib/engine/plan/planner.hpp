#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "engine/run/pass.hpp"
#include "nxa/options.hpp"

namespace nxa {

struct Plan {
  std::deque<Pass> passes;  ///< Each needs only earlier ones; the last writes the result.
  std::int64_t peak_memory = 0;
  std::int64_t spill_bytes = 0;
  std::vector<std::string> warnings;
  std::vector<std::string> declined;  ///< What the host does in place of a device, and why.
};

/// Decides everything about writing `result` to `sink`, and reads nothing. The options have their
/// defaults filled in; `threads` only caps the tasks in flight.
[[nodiscard]] Plan make_plan(const NodePtr& result, const std::shared_ptr<Sink>& sink,
                             const Options& given);

}  // namespace nxa
