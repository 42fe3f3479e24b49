#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "nxa/dims.hpp"

namespace nxa {

/// What a plan will cost.
struct PlanSummary {
  struct Pass {
    std::string purpose;  ///< "write the result", "reduce [5, 4] along [0]".
    Dims shape;           ///< Of all that its tasks cover.
    Dims block;           ///< Of one task's part.
    std::int64_t tasks = 0;
    std::int64_t bytes_read = 0;
  };

  /// Handing over a small result that an earlier pass left in memory is not a pass.
  std::vector<Pass> passes;
  std::int64_t bytes_read = 0;  ///< From sources and spills, as decoded.
  std::int64_t peak_memory = 0;
  std::int64_t spill_bytes = 0;

  /// Estimates of what crosses between the host and devices, in either direction.
  std::int64_t bytes_crossed = 0;
  std::int64_t copies = 0;

  /// What the host does in place of a device: "cuda:0 declines exp of complex64: ...".
  std::vector<std::string> declined;

  /// For the elements of remote inputs, before neighbouring ones are merged.
  std::int64_t requests = 0;
};

}  // namespace nxa
