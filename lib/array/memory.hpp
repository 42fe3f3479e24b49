#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace nxa {

inline constexpr std::int64_t cache_line = 64;

/// Gives memory back the way that it was taken.
struct MemoryDeleter {
  std::size_t mapped_bytes = 0;  ///< 0 for memory from the heap.
  std::size_t skipped = 0;       ///< The bytes that the heap gave before the aligned ones.
  void operator()(std::byte* data) const;
};

using Memory = std::unique_ptr<std::byte, MemoryDeleter>;

/// Zeroed memory, aligned to a cache line. A large piece comes straight from the system, in huge
/// pages that cost nothing until touched, and returns to it when freed.
/// Throws Error if there is too little.
[[nodiscard]] Memory allocate_memory(std::int64_t bytes);

/// Memory that is reused from call to call, and grows when it must.
class Scratch {
 public:
  /// At least `bytes`, with any content. Ends the life of what earlier calls gave.
  [[nodiscard]] std::byte* take(std::int64_t bytes);

  [[nodiscard]] const std::byte* data() const { return memory_.get(); }
  [[nodiscard]] std::int64_t capacity() const { return capacity_; }

 private:
  Memory memory_;
  std::int64_t capacity_ = 0;
};

}  // namespace nxa
