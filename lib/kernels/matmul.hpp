#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/block.hpp"

namespace nxa {

inline constexpr std::int64_t matmul_scratch_bytes = 288 << 10;

/// The strides from matrix to matrix: 0 along the axes that broadcast.
[[nodiscard]] Dims batch_strides(const ConstBlock& block);

/// Sets `c` to the matrix products of `a` and `b`, or adds them to it.
///
/// The shapes are [batch..., m, k], [batch..., k, n] and [batch..., m, n], none of them empty; a
/// batch axis of an operand may also have extent 1. The operands have any strides, and `c` has
/// contiguous rows. The dtype is float32, float64, complex, or an integer of 16 bits or more, which
/// wraps. `scratch` is matmul_scratch_bytes, aligned to a cache line.
///
/// Runs on the calling thread. The bits depend only on the values, shapes, strides and machine.
void multiply_matrices(const ConstBlock& a, const ConstBlock& b, const Block& c, bool add,
                       std::byte* scratch);

}  // namespace nxa
