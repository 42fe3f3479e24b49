#include "nxa/buffer.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <mutex>
#include <optional>
#include <system_error>
#include <utility>

#include "array/fail.hpp"
#include "array/memory.hpp"

namespace nxa {

struct Buffer::Storage {
  Memory owned;
  bool writable = true;
  std::mutex mutex;  // Guards the claims, and every Life of this storage.
  std::int64_t shared_claims = 0;
  bool exclusive = false;
};

/// What all handles share that one consume() kills together.
struct Buffer::Life {
  std::optional<std::string> cause_of_death;
};

Buffer::Buffer() : Buffer(std::make_shared<Storage>(), nullptr, 0) {}

Buffer::Buffer(std::shared_ptr<Storage> storage, std::byte* data, std::int64_t size)
    : storage_(std::move(storage)), life_(std::make_shared<Life>()), data_(data), size_(size) {}

Buffer Buffer::allocate(std::int64_t bytes) {
  if (bytes < 0) fail("cannot allocate {} bytes", bytes);
  Memory memory = allocate_memory(bytes);
  Buffer buffer = wrap(std::span(memory.get(), bytes));
  buffer.storage_->owned = std::move(memory);
  return buffer;
}

Buffer Buffer::wrap(std::span<std::byte> memory) {
  return {std::make_shared<Storage>(), memory.data(), std::ssize(memory)};
}

Buffer Buffer::wrap(std::span<const std::byte> memory) {
  Buffer buffer = wrap(std::span(const_cast<std::byte*>(memory.data()), memory.size()));
  buffer.storage_->writable = false;
  return buffer;
}

Buffer Buffer::map_file(const std::filesystem::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  struct stat status{};
  void* data = MAP_FAILED;
  if (descriptor >= 0 && fstat(descriptor, &status) == 0) {
    const bool empty = S_ISREG(status.st_mode) && status.st_size == 0;
    data = empty ? nullptr : mmap(nullptr, status.st_size, PROT_READ, MAP_SHARED, descriptor, 0);
  }
  const int cause = errno;
  if (descriptor >= 0) close(descriptor);
  if (data == MAP_FAILED) {
    fail("cannot map {}: {}", path.string(), std::generic_category().message(cause));
  }
  const auto size = static_cast<std::size_t>(status.st_size);
  Memory memory(static_cast<std::byte*>(data), MemoryDeleter{size});
  Buffer buffer = wrap(std::span<const std::byte>(memory.get(), size));
  buffer.storage_->owned = std::move(memory);
  return buffer;
}

Buffer Buffer::range(std::int64_t offset, std::int64_t bytes) const {
  if (offset < 0 || bytes < 0 || bytes > size_ - offset) {
    fail("a buffer of {} bytes has no {} bytes from {} on", size_, bytes, offset);
  }
  Buffer part = *this;
  part.data_ += offset;
  part.size_ = bytes;
  return part;
}

bool Buffer::writable() const { return storage_->writable; }

Claim::Claim(Buffer buffer, Mode mode) : buffer_(std::move(buffer)), mode_(mode) {
  Buffer::Storage& storage = *buffer_.storage_;
  const std::scoped_lock lock(storage.mutex);
  if (const auto& reason = buffer_.life_->cause_of_death) {
    throw Refused(Refusal::dead_buffer, fmt::format("the buffer was consumed: {}", *reason));
  }
  if (storage.exclusive) throw Refused(Refusal::held_exclusive, "the buffer is held exclusively");
  if (mode == Mode::shared) {
    ++storage.shared_claims;
  } else if (storage.shared_claims > 0) {
    throw Refused(Refusal::held_exclusive, "the buffer is in use, so cannot be held exclusively");
  } else {
    storage.exclusive = true;
  }
}

Claim::Claim(Claim&& other) noexcept
    : buffer_(std::move(other.buffer_)),
      mode_(other.mode_),
      held_(std::exchange(other.held_, false)) {}

Claim::~Claim() {
  if (!held_) return;
  Buffer::Storage& storage = *buffer_.storage_;
  const std::scoped_lock lock(storage.mutex);
  if (mode_ == Mode::shared) {
    --storage.shared_claims;
  } else {
    storage.exclusive = false;
  }
}

std::span<const std::byte> Claim::bytes() const {
  if (!held_) fail("the claim has ended");
  return {buffer_.data_, static_cast<std::size_t>(buffer_.size_)};
}

std::span<std::byte> Claim::writable_bytes() const {
  const std::size_t size = bytes().size();
  if (!buffer_.writable()) throw Refused(Refusal::read_only, "the buffer is read-only");
  return {buffer_.data_, size};
}

Buffer Claim::consume(std::string reason) && {
  if (!held_ || mode_ != Mode::exclusive) fail("only an exclusive claim can consume a buffer");
  Buffer heir(buffer_.storage_, buffer_.data_, buffer_.size_);
  const std::scoped_lock lock(heir.storage_->mutex);
  buffer_.life_->cause_of_death = std::move(reason);
  heir.storage_->exclusive = false;
  held_ = false;
  return heir;
}

}  // namespace nxa
