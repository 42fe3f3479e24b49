#include "engine/arena.hpp"

#include <algorithm>

#include "array/axes.hpp"
#include "array/memory.hpp"

namespace nxa {

std::byte* Arena::allocate(std::int64_t bytes) {
  bytes = ceil_div(bytes, cache_line) * cache_line;
  if (top_.used > 0 && top_.used + bytes > slabs_[top_.slab].size) top_ = {top_.slab + 1, 0};
  if (top_.slab == slabs_.size()) slabs_.emplace_back();
  Slab& slab = slabs_[top_.slab];
  if (slab.size < bytes) {
    // A small first slab comes from the heap, which is quicker for arrays that come by the
    // thousand.
    const std::int64_t size = std::max<std::int64_t>(bytes, top_.slab == 0 ? 16 << 10 : 256 << 10);
    slab = {};
    slab = {make_slab_(size), size};
  }
  top_.used += bytes;
  return slab.memory.get() + top_.used - bytes;
}

}  // namespace nxa
