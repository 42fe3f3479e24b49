#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "kernels/block.hpp"
#include "kernels/reduce.hpp"

namespace nxa {

/// A running sum or product along one axis, over blocks that follow each other along it. It carries
/// its totals at full precision from block to block. One thread uses it at a time.
class Scanner {
 public:
  virtual ~Scanner() = default;

  /// Forgets the totals. Reuses its memory.
  virtual void reset() = 0;

  /// Writes the running totals of `values`, which may have any strides, to `results`, which is
  /// dense, has the same shape, and is of the reduction's result dtype. The blocks between two
  /// resets differ only in their extent along `axis`.
  virtual void scan(const ConstBlock& values, int axis, const Block& results) = 0;
};

class HostScanner : public Scanner {
 public:
  /// Its totals, once it has some.
  virtual void carry(Cargo& cargo) = 0;

  /// The totals as they now stand, to be saved or overwritten, for blocks whose `shape` is this but
  /// for its 1 along the axis. Each Block is dense, and holds some of the bits of every total.
  [[nodiscard]] virtual std::vector<Block> totals(const Dims& shape) = 0;
};

/// The most memory that a Scanner takes for each total that it carries.
inline constexpr std::int64_t scan_bytes_per_total = 32;

/// `op` is ReduceOp::sum or ReduceOp::prod, and `dtype` any of the 21.
[[nodiscard]] std::unique_ptr<HostScanner> make_scanner(ReduceOp op, Dtype dtype);

}  // namespace nxa
