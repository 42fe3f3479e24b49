// The arithmetic of reductions and scans in a kernel's C. A fold's text defines:
//
//   Value, Result, State
//   State empty()
//   State single(Value, i64 number, Rules)   the state that has seen one value
//   State merge(State, State)
//   Result result_of(State, Rules)
#pragma once

#include <cstdint>
#include <string>

#include "device/driver.hpp"
#include "kernels/reduce.hpp"

namespace nxa::device {

/// What a fold learns only when it runs; the same in the kernel.
struct Rules {
  std::int64_t skip_nan = 0;
  double ddof = 0;
};

struct Fold {
  std::string text;
  std::int64_t state_bytes = 0;
};

[[nodiscard]] Fold reduction_fold(const Properties& device, ReduceOp op, Dtype dtype);

/// For ReduceOp::sum or ReduceOp::prod.
[[nodiscard]] Fold scan_fold(const Properties& device, ReduceOp op, Dtype dtype);

}  // namespace nxa::device
