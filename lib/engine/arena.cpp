#include "engine/arena.hpp"

#include <algorithm>

#include "array/axes.hpp"
#include "array/memory.hpp"

namespace nxa {

std::byte* Arena::allocate(std::int64_t bytes) {
  constexpr std::int64_t least_slab = 256 << 10;
  bytes = ceil_div(bytes, cache_line) * cache_line;
  if (top_.used > 0 && top_.used + bytes > slabs_[top_.slab].size) top_ = {top_.slab + 1, 0};
  if (top_.slab == slabs_.size()) slabs_.emplace_back();
  Slab& slab = slabs_[top_.slab];
  if (slab.size < bytes) {
    slab = {};
    slab = {make_slab_(std::max(bytes, least_slab)), std::max(bytes, least_slab)};
  }
  top_.used += bytes;
  return slab.memory.get() + top_.used - bytes;
}

}  // namespace nxa
