// The arithmetic of reductions and scans in a kernel's C. A fold's text defines:
//
//   Value, Result, State
//   State empty()
//   State single(Value, i64 number)     the state that has seen one value
//   State merge(State, State)
//   Result result_of(State, u64 ddof)   `ddof` has the bits of a double
//
// That of a scan also has, for a running `total` that starts at the beginning of its line:
//
//   State extend(State total, State next)
//   int may_overflow(State total, State next)   whether it must take `next` value by value
#pragma once

#include <cstdint>
#include <string>

#include "device/driver.hpp"
#include "kernels/reduce.hpp"

namespace nxa::device {

struct Fold {
  std::string text;
  std::int64_t state_bytes = 0;
};

[[nodiscard]] Fold reduction_fold(const Properties& device, const Reduction& reduction,
                                  Dtype dtype);

/// The pack in which a fold takes values of this dtype.
[[nodiscard]] int pack_of_fold(const Driver& driver, Dtype dtype);

/// For ReduceOp::sum or ReduceOp::prod.
[[nodiscard]] Fold scan_fold(const Properties& device, ReduceOp op, Dtype dtype);

}  // namespace nxa::device
