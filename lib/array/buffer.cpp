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

#include "array/storage.hpp"
#include "base/fail.hpp"

namespace nxa {

/// What all handles share that one consume() kills together.
struct Buffer::Life {
  std::optional<std::string> cause_of_death;
};

Buffer::Storage::~Storage() {
  try {
    finish_work();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): nobody is left to read the result.
  }
}

void Buffer::Storage::add_work(std::shared_ptr<Fence> fence) {
  const std::scoped_lock lock(mutex);
  work.push_back(std::move(fence));
}

void Buffer::Storage::finish_work() {
  std::unique_lock lock(mutex);
  for (const std::shared_ptr<Fence>& fence : std::vector(work)) {
    lock.unlock();
    fence->wait();
    lock.lock();
    std::erase(work, fence);
  }
}

Buffer::Buffer() : Buffer(std::make_shared<Storage>(), Device()) {}

Buffer::Buffer(std::shared_ptr<Storage> storage, Device device)
    : storage_(std::move(storage)),
      life_(std::make_shared<Life>()),
      size_(storage_->size),
      device_(device) {}

Buffer Buffer::allocate(std::int64_t bytes) {
  if (bytes < 0) fail("cannot allocate {} bytes", bytes);
  Memory memory = allocate_memory(bytes);
  Buffer buffer = wrap(std::span(memory.get(), bytes));
  buffer.storage_->owned = std::move(memory);
  return buffer;
}

Buffer Buffer::wrap(std::span<std::byte> memory) {
  auto storage = std::make_shared<Storage>();
  storage->host = memory.data();
  storage->size = std::ssize(memory);
  return {std::move(storage), Device()};
}

Buffer Buffer::wrap(std::span<const std::byte> memory) {
  Buffer buffer = wrap(std::span(const_cast<std::byte*>(memory.data()), memory.size()));
  buffer.storage_->writable = false;
  return buffer;
}

Buffer Buffer::map_file(const std::string& path) {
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
    fail("cannot map {}: {}", path, std::generic_category().message(cause));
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
  part.offset_ += offset;
  part.size_ = bytes;
  return part;
}

bool Buffer::writable() const { return storage_->writable; }

bool Buffer::addressable() const { return storage_->addressable; }

std::uintptr_t Buffer::address() const {
  return reinterpret_cast<std::uintptr_t>(storage_->host) + offset_;
}

Claim::Claim(Buffer buffer, Mode mode) : buffer_(std::move(buffer)), mode_(mode) {
  Buffer::Storage& storage = *buffer_.storage_;
  std::unique_lock lock(storage.mutex);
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
  if (storage.work.empty()) return;
  // Only now that the claim stands is it certain that no earlier holder will add more work.
  lock.unlock();
  try {
    storage.finish_work();
  } catch (...) {
    const Claim released(std::move(*this));
    throw;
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
  if (!buffer_.addressable()) {
    throw Refused(Refusal::off_host, "the buffer is on a device, where the host cannot address it");
  }
  return {buffer_.storage_->host + buffer_.offset_, static_cast<std::size_t>(buffer_.size_)};
}

std::span<std::byte> Claim::writable_bytes() const {
  const std::size_t size = bytes().size();
  if (!buffer_.writable()) throw Refused(Refusal::read_only, "the buffer is read-only");
  return {buffer_.storage_->host + buffer_.offset_, size};
}

Buffer Claim::consume(std::string reason) && {
  if (!held_ || mode_ != Mode::exclusive) fail("only an exclusive claim can consume a buffer");
  Buffer heir = buffer_;
  heir.life_ = std::make_shared<Buffer::Life>();
  const std::scoped_lock lock(heir.storage_->mutex);
  buffer_.life_->cause_of_death = std::move(reason);
  heir.storage_->exclusive = false;
  held_ = false;
  return heir;
}

}  // namespace nxa
