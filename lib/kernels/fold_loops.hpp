// The vector loops from which an Accumulator composes every reduction. Each works on many states
// side by side, one to a lane.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "kernels/reduce.hpp"
#include "kernels/states.hpp"

namespace nxa {

/// Rows of contiguous values, one for each lane.
struct Rows {
  const std::byte* data = nullptr;
  std::int64_t count = 0;
  std::int64_t stride_bytes = 0;
  std::int64_t number = 0;  ///< That of the first row, for argmax and argmin.
  std::int64_t number_step = 0;
};

struct FoldTypes {
  Dtype value{};   ///< What values must be cast to.
  Dtype result{};  ///< What finish writes, for a cast to the reduction's result dtype.
  Dtype word{};    ///< As wide as a state's words.
  int planes = 0;
};

class FoldLoops {
 public:
  explicit FoldLoops(const FoldTypes& types) : types_(types) {}
  virtual ~FoldLoops() = default;

  [[nodiscard]] const FoldTypes& types() const { return types_; }

  virtual void clear(States states, std::int64_t lanes) const = 0;
  virtual void add(States states, const Rows& rows, std::int64_t lanes) const = 0;

  /// The numbers in `from` count from `number_offset`. The two do not overlap.
  virtual void merge(States into, States from, std::int64_t lanes,
                     std::int64_t number_offset) const = 0;

  virtual void finish(States states, std::int64_t lanes, std::byte* results) const = 0;

 private:
  FoldTypes types_;
};

/// The loops for the current SIMD target. Complex values have no extremes, and `any`, `all` and the
/// `arg` reductions skip no NaN.
[[nodiscard]] std::unique_ptr<FoldLoops> make_fold_loops(const Reduction& reduction, Dtype dtype);

}  // namespace nxa
