#include "engine/entries.hpp"

#include <array>
#include <numeric>
#include <utility>

#include "engine/workspace.hpp"

namespace nxa {

std::span<const Entry> sorted_entries(Workspace& space, std::span<const std::int64_t> indices,
                                      int shift) {
  constexpr int digit_bits = 9;
  const std::size_t count = indices.size();
  std::span from(reinterpret_cast<Entry*>(space.allocate(count * sizeof(Entry))), count);
  std::span to(reinterpret_cast<Entry*>(space.allocate(count * sizeof(Entry))), count);
  std::int64_t differing = 0;
  for (std::size_t i = 0; i < count; ++i) {
    from[i] = {indices[i], static_cast<std::int64_t>(i)};
    differing |= indices[i] ^ indices[0];
  }
  for (; (differing >> shift) != 0; shift += digit_bits) {
    std::array<std::int64_t, 1 << digit_bits> starts{};
    const auto digit = [shift](const Entry& entry) {
      return (entry.index >> shift) & ((1 << digit_bits) - 1);
    };
    for (const Entry& entry : from) ++starts[digit(entry)];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), std::int64_t{0});
    for (const Entry& entry : from) to[starts[digit(entry)]++] = entry;
    std::swap(from, to);
  }
  return from;
}

}  // namespace nxa
