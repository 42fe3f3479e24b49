#include "formats/storage/write_batch.hpp"

#include <cstring>

namespace nxa {

void WriteBatch::write(std::int64_t offset, std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  const std::scoped_lock lock(mutex_);
  if (!memory_) memory_ = allocate_memory(size_);
  std::memcpy(memory_.get() + (offset - offset_), bytes.data(), bytes.size());
  filled_ += std::ssize(bytes);
  if (filled_ < size_) return;
  const std::span<const std::byte> all(memory_.get(), size_);
  if (sequential_) {
    file_.write(all);
  } else {
    file_.write_at(offset_, all);
  }
  memory_.reset();
}

}  // namespace nxa
