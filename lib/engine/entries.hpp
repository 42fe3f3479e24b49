// Grouping indices by the part of an axis that they point into.
#pragma once

#include <cstdint>
#include <span>

namespace nxa {

class Workspace;

/// An index, and its number in the block of indices that it came from.
struct Entry {
  std::int64_t index;
  std::int64_t number;
};

/// The workspace that sorted_entries takes for each index.
inline constexpr std::int64_t sorting_bytes = 2 * sizeof(Entry);

/// The entries of `indices`, which are not negative, in order of `index >> shift`, and else in
/// their own order.
[[nodiscard]] std::span<const Entry> sorted_entries(Workspace& space,
                                                    std::span<const std::int64_t> indices,
                                                    int shift);

}  // namespace nxa
