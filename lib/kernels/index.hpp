// Kernels that reach elements through an array of indices.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "kernels/block.hpp"

namespace nxa {

/// The axis that indices count along, as an error describes it.
struct IndexedAxis {
  std::string_view operation;  ///< In storage that lasts.
  int axis = 0;
  std::int64_t extent = 0;

  /// The error's message.
  [[nodiscard]] std::string out_of_range(std::string_view index) const;
};

/// From the lowest index to one past the highest.
struct IndexRange {
  std::int64_t lo = 0;
  std::int64_t hi = 0;
};

/// Counts `indices`, which are dense int64 or uint64 and at least one, from 0, in place.
/// Throws Error if one is out of range.
IndexRange resolve_indices(const Block& indices, const IndexedAxis& along);

/// `to[i] = from[i]`, but at `indices[i] - first` along `axis`, where it must exist. The indices
/// are int64, and have the shape of `to`. All strides are free.
void gather_block(const ConstBlock& from, int axis, std::int64_t first, const ConstBlock& indices,
                  const Block& to);

enum class ScatterOp { set, add };

/// The inverse of gather_block, which passes over indices that `to` does not hold, and takes
/// duplicates in order. ScatterOp::add needs a compute dtype.
void scatter_block(ScatterOp op, const ConstBlock& from, int axis, std::int64_t first,
                   const ConstBlock& indices, const Block& to);

/// `to += from`, for one shape, one compute dtype and any strides.
void add_block(const ConstBlock& from, const Block& to);

}  // namespace nxa
