#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "kernels/block.hpp"

namespace nxa {

class Cargo;

/// `tally` and `norm` are of real values. The first is a complex128 that holds their sum and then
/// their count.
enum class ReduceOp { sum, prod, mean, var, std, max, min, any, all, argmax, argmin, tally, norm };

struct Reduction {
  ReduceOp op{};
  bool skip_nan = false;
  double ddof = 0;

  /// Only `var` and `std`, without `skip_nan`: each element is a complex128 that holds a real value
  /// and then its weight.
  bool weighted = false;

  /// How many values each result gets, where that is known; else 0. A mean then need not count.
  std::int64_t length = 0;

  friend bool operator==(const Reduction&, const Reduction&) = default;
};

/// The language's result dtype, for values of any of the 21 dtypes. `max`, `min` and the `arg`
/// reductions take no complex values.
[[nodiscard]] Dtype reduce_result_dtype(ReduceOp op, Dtype dtype);

/// A reduction in progress, for a block of results. Its bits depend only on the sequence of calls
/// and the shapes and strides of their blocks. One thread uses it at a time.
class Accumulator {
 public:
  virtual ~Accumulator() = default;

  /// Starts again with results of this shape, none of which has seen a value. Reuses its memory.
  virtual void reset(const Dims& shape) = 0;

  /// Folds in `values`, whose first axes are the results' and the rest reduced. It may have any
  /// strides, and covers the results from index `first` on. For argmax and argmin, the value at
  /// index `i` of the reduced axes is number `number + dot(i, number_strides)`, and the lowest
  /// number wins a tie.
  virtual void add(const ConstBlock& values, const Dims& first, std::int64_t number,
                   const Dims& number_strides) = 0;

  /// Folds in all that `other`, of the same reduction, dtype and shape, has seen.
  virtual void merge(const Accumulator& other) = 0;

  /// Writes the results, in C order, as they lie in a Block. Results that have seen no value are
  /// the reduction's empty result; `max`, `min` and the `arg` reductions have seen one.
  virtual void finish(std::byte* results) const = 0;

  /// The memory that each result takes while in progress.
  [[nodiscard]] virtual std::int64_t bytes_per_result() const = 0;
};

class HostAccumulator : public Accumulator {
 public:
  /// As merge, for shapes that may differ: `count` results of `other` from number `from` on, in C
  /// order, go into those from number `to` on.
  virtual void merge_part(const HostAccumulator& other, std::int64_t from, std::int64_t to,
                          std::int64_t count) = 0;

  /// Its shape, and all that it has seen.
  virtual void carry(Cargo& cargo) = 0;
};

[[nodiscard]] std::unique_ptr<HostAccumulator> make_accumulator(const Reduction& reduction,
                                                                Dtype dtype);

}  // namespace nxa
