// The kernels that copy strided runs of bytes within a device.
#pragma once

#include <cstdint>
#include <string>

#include "array/move.hpp"
#include "device/driver.hpp"

namespace nxa::device {

/// A run of `bytes` at each index of `shape`. The strides and offsets count bytes.
struct Runs {
  std::int64_t bytes;
  Dims shape;
  Affine from;
  Affine to;
};

/// The source of "copy_words" and "copy_tiles", for words of 1, 2, 4, 8 or 16 bytes.
[[nodiscard]] std::string copy_kernel_source(int word_bytes);

/// There are at least two runs.
void launch_copy(Driver& driver, const Runs& runs, Pointer from, Pointer to);

}  // namespace nxa::device
