#include "formats/storage/read_ahead.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#include "array/memory.hpp"

namespace nxa {
namespace {

/// Past this, a read costs less than copying its bytes once more.
constexpr std::int64_t longest_short_read = 8 << 10;
constexpr std::int64_t longest_window = 64 << 10;

class ReadAhead final : public ByteSource {
 public:
  explicit ReadAhead(std::shared_ptr<InputFile> file) : file_(std::move(file)) {}

  [[nodiscard]] bool is_stream() const override { return false; }
  [[nodiscard]] ReadPrice price() const override { return file_->price(); }
  void reach(std::int64_t offset) override { file_->reach(offset); }
  void read_to_end() override {}

  void read(std::int64_t offset, std::span<std::byte> to) override {
    const std::int64_t bytes = std::ssize(to);
    std::unique_lock lock(mutex_, std::defer_lock);
    // To wait for another thread would take longer than a read of one's own.
    if (bytes > longest_short_read || !lock.try_lock()) return file_->read(offset, to);
    const Window& window = window_with(offset, bytes);
    std::copy_n(window.memory.data() + (offset - window.start), bytes, to.data());
  }

 private:
  struct Window {
    std::int64_t start = 0;
    std::int64_t bytes = 0;
    Scratch memory;
  };

  const Window& window_with(std::int64_t offset, std::int64_t bytes) {
    Window* continued = nullptr;
    for (Window& window : windows_) {
      if (offset < window.start || offset > window.start + window.bytes) continue;
      if (offset + bytes <= window.start + window.bytes) return window;
      continued = &window;
    }
    if (continued == nullptr) return fill(windows_[started_++ % windows_.size()], offset, bytes);
    const std::int64_t longer =
        std::min({2 * continued->bytes, longest_window, file_->size() - offset});
    return fill(*continued, offset, std::max(bytes, longer));
  }

  const Window& fill(Window& window, std::int64_t offset, std::int64_t bytes) {
    window.bytes = 0;  // The read may fail.
    file_->read(offset, {window.memory.take(bytes), std::size_t(bytes)});
    window.start = offset;
    window.bytes = bytes;
    return window;
  }

  std::shared_ptr<InputFile> file_;
  std::mutex mutex_;
  std::array<Window, 8>
      windows_;  // Several threads, or dtypes, each go through a part of the file.
  std::size_t started_ = 0;
};

}  // namespace

std::shared_ptr<ByteSource> read_ahead(std::shared_ptr<InputFile> file) {
  return std::make_shared<ReadAhead>(std::move(file));
}

}  // namespace nxa
