#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>

#include "array/memory.hpp"
#include "base/file.hpp"

namespace nxa {

/// A range of a file that is gathered in memory, and written with one call when its last byte has
/// come. It holds memory only from its first byte until then. Safe from many threads.
class WriteBatch {
 public:
  /// A sequential file must have reached `offset` by the last byte. `file` must outlive this.
  WriteBatch(const File& file, bool sequential, std::int64_t offset, std::int64_t size)
      : file_(file), sequential_(sequential), offset_(offset), size_(size) {}

  [[nodiscard]] std::int64_t size() const { return size_; }

  /// Comes before the first write.
  void extend(std::int64_t bytes) { size_ += bytes; }

  /// `offset` counts from the start of the file. Each byte comes once.
  void write(std::int64_t offset, std::span<const std::byte> bytes);

 private:
  const File& file_;
  bool sequential_;
  std::int64_t offset_;
  std::int64_t size_;
  std::mutex mutex_;
  Memory memory_;
  std::int64_t filled_ = 0;
};

}  // namespace nxa
