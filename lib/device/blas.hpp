#pragma once

#include <cstdint>
#include <optional>

#include "device/driver.hpp"
#include "kernels/block.hpp"

namespace nxa::device {

/// Matrix products in the terms of BLAS, whose matrices lie by columns: `c` is `m` by `n`.
struct Gemm {
  struct Matrix {
    bool transposed = false;
    int leading = 0;  ///< From one stored column to the next.
    std::int64_t batch_stride = 0;
    Pointer first;
  };

  Dtype dtype{};  ///< float32 or float64.
  int m = 0;
  int n = 0;
  int k = 0;
  int batches = 1;
  bool accumulates = false;
  Matrix a;
  Matrix b;
  Matrix c;
};

/// `to = left @ right` on the last two axes, if BLAS takes the dtype and strides. By columns that
/// is the transposed product, so `a` is `right` and `b` is `left`. The caller adds the rest.
[[nodiscard]] std::optional<Gemm> as_gemm(const ConstBlock& left, const ConstBlock& right,
                                          const ConstBlock& to);

/// What a Driver also is if its maker has a BLAS.
class Blas {
 public:
  virtual ~Blas() = default;

  /// Gives the common queue the work, unless the library cannot be loaded or started.
  [[nodiscard]] virtual bool multiply(const Gemm& gemm) = 0;
};

}  // namespace nxa::device
