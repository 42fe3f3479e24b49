#include "device/spare_memory.hpp"

#include <iterator>
#include <utility>

namespace nxa::device {

std::shared_ptr<Allocation> SpareMemory::take(std::int64_t bytes) {
  Pieces::node_type piece = take_fitting(bytes);
  constexpr std::int64_t least_worth_freeing = 1 << 20;
  if (!piece && bytes >= least_worth_freeing) release(bytes);
  const std::int64_t size = piece ? piece.key() : bytes;
  std::unique_ptr<Allocation> memory = piece ? std::move(piece.mapped()) : driver_.allocate(bytes);
  return {memory.release(), [this, size](Allocation* returned) {
            const std::scoped_lock lock(mutex_);
            by_size_.emplace(size, returned);
          }};
}

SpareMemory::Pieces::node_type SpareMemory::take_fitting(std::int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  const auto smallest = by_size_.lower_bound(bytes);
  if (smallest == by_size_.end() || smallest->first / 2 > bytes) return {};
  return by_size_.extract(smallest);
}

void SpareMemory::release(std::int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  while (bytes > 0 && !by_size_.empty()) bytes -= by_size_.extract(std::prev(by_size_.end())).key();
}

std::int64_t SpareMemory::bytes() {
  const std::scoped_lock lock(mutex_);
  std::int64_t total = 0;
  for (const auto& [size, memory] : by_size_) total += size;
  return total;
}

}  // namespace nxa::device
