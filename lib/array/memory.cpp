#include "array/memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "array/axes.hpp"
#include "array/poison.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"

namespace nxa {
namespace {

// The heap would keep freed pieces of this size resident, outside any budget.
constexpr std::int64_t least_mapped = 128 << 10;

}  // namespace

void MemoryDeleter::operator()(std::byte* data) const {
  if (mapped_bytes > 0) {
    unpoison(data, std::int64_t(mapped_bytes));
    munmap(data, mapped_bytes);
  } else {
    std::free(data - skipped);
  }
}

Memory allocate_memory(std::int64_t bytes) {
  const std::size_t size = ceil_div(std::max<std::int64_t>(bytes, 1), cache_line) * cache_line;
  Memory memory;
  if (bytes < least_mapped) {
    // glibc's aligned_alloc cannot reuse a piece that it gave before, once the slivers beside it
    // are taken. The heap would then grow with every array of a file.
    if (auto* data = static_cast<std::byte*>(std::calloc(1, size + cache_line))) {
      const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(data) % cache_line;
      poison(data, std::int64_t(skipped));
      poison(data + skipped + size, cache_line - std::int64_t(skipped));
      memory = Memory(data + skipped, MemoryDeleter{.skipped = skipped});
    }
  } else if (void* data =
                 mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
             data != MAP_FAILED) {
    madvise(data, size, MADV_HUGEPAGE);
    memory = Memory(static_cast<std::byte*>(data), MemoryDeleter{size});
  }
  if (!memory) fail("out of memory: cannot allocate {}", size_text(bytes));
  poison(memory.get() + bytes, std::int64_t(size) - bytes);
  return memory;
}

std::byte* Scratch::take(std::int64_t bytes) {
  if (bytes > capacity_ || !memory_) {
    memory_.reset();
    memory_ = allocate_memory(bytes);
    capacity_ = bytes;
  }
  unpoison(memory_.get(), bytes);
  poison(memory_.get() + bytes, std::min(capacity_ - bytes, 16 * cache_line));
  return memory_.get();
}

}  // namespace nxa
