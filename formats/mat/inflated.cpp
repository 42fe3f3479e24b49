#include "formats/mat/inflated.hpp"

#include <zlib.h>

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "base/fail.hpp"

namespace nxa::mat {
namespace {

class Inflated final : public ByteSource {
 public:
  Inflated(std::shared_ptr<InputFile> file, std::int64_t offset, std::int64_t size,
           std::string name)
      : file_(std::move(file)), offset_(offset), size_(size), name_(std::move(name)) {}

  [[nodiscard]] bool is_stream() const override { return true; }
  [[nodiscard]] ReadPrice price() const override { return file_->price(); }

  void read(std::int64_t offset, std::span<std::byte> to) override {
    if (state_ && offset < state_->position) state_.reset();
    reach(offset);
    inflate_into(to);
    require(offset + std::ssize(to));
  }

  void reach(std::int64_t offset) override {
    pass_to(offset);
    require(offset);
  }

  void read_to_end() override {
    if (!is_checked_) pass_to(std::numeric_limits<std::int64_t>::max());
    is_checked_ = true;
    state_.reset();
  }

 private:
  static constexpr std::int64_t buffer_bytes = 128 << 10;

  struct State {
    State() {
      if (inflateInit(&stream) != Z_OK) fail("out of memory");
    }
    State(const State&) = delete;
    State& operator=(const State&) = delete;
    ~State() { inflateEnd(&stream); }

    z_stream stream{};
    std::vector<std::byte> input;
    std::int64_t taken = 0;  ///< Of the stored bytes.
    std::int64_t position = 0;
    bool has_ended = false;
  };

  void require(std::int64_t offset) const {
    if (state_->position >= offset) return;
    fail_damaged("{}: the data is damaged: it inflates to {} bytes, but needs {}", name_,
                 state_->position, offset);
  }

  void pass_to(std::int64_t offset) {
    if (!state_) state_ = std::make_unique<State>();
    std::vector<std::byte> buffer;
    while (state_->position < offset && !state_->has_ended) {
      buffer.resize(
          std::min({offset - state_->position, buffer_bytes, 2 * std::ssize(buffer) + 64}));
      inflate_into(buffer);
    }
  }

  void inflate_into(std::span<std::byte> to) {
    z_stream& stream = state_->stream;
    while (!to.empty() && !state_->has_ended) {
      if (stream.avail_in == 0) take_input();
      const std::int64_t room = std::min<std::int64_t>(std::ssize(to), 1 << 30);
      stream.next_out = reinterpret_cast<Bytef*>(to.data());
      stream.avail_out = room;
      const int result = inflate(&stream, Z_NO_FLUSH);
      if (result != Z_OK && result != Z_STREAM_END) {
        fail_damaged("{}: the data is damaged: its deflate stream is invalid", name_);
      }
      state_->has_ended = result == Z_STREAM_END;
      state_->position += room - stream.avail_out;
      to = to.subspan(room - stream.avail_out);
    }
  }

  /// Little at first, since a listing wants only the header.
  void take_input() {
    std::vector<std::byte>& input = state_->input;
    input.resize(std::min(state_->taken == 0 ? 1024 : buffer_bytes, size_ - state_->taken));
    file_->read(offset_ + state_->taken, input);
    state_->taken += std::ssize(input);
    state_->stream.next_in = reinterpret_cast<Bytef*>(input.data());
    state_->stream.avail_in = input.size();
  }

  std::shared_ptr<InputFile> file_;
  std::int64_t offset_;
  std::int64_t size_;
  std::string name_;
  std::unique_ptr<State> state_;  // Only while it is being read.
  bool is_checked_ = false;
};

}  // namespace

std::shared_ptr<ByteSource> inflated(std::shared_ptr<InputFile> file, std::int64_t offset,
                                     std::int64_t size, std::string name) {
  return std::make_shared<Inflated>(std::move(file), offset, size, std::move(name));
}

}  // namespace nxa::mat
