#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "formats/storage/byte_source.hpp"

namespace nxa {

/// Reads the small fields of a header in their order, through a buffer. What is skipped is not
/// read. A field that passes the end is Damage, before anything is allocated for it.
class ByteCursor {
 public:
  /// For the bytes from `start` up to `end`. `source` must outlive it. `name` is for messages.
  ByteCursor(ByteSource& source, std::int64_t start, std::int64_t end, std::string name)
      : source_(source), name_(std::move(name)), end_(end), buffer_start_(start), at_(start) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::int64_t position() const { return at_; }

  /// Throws Damage unless `count` items of `width` bytes are left.
  void require(std::uint64_t count, int width = 1) const {
    if (count > std::uint64_t(end_ - at_) / width) fail_cut_off();
  }

  void skip(std::uint64_t bytes) {
    require(bytes);
    at_ += std::int64_t(bytes);
  }

  /// Valid until the next call.
  [[nodiscard]] std::string_view take(std::uint64_t bytes) {
    const std::int64_t start = at_;
    skip(bytes);
    if (at_ > buffer_start_ + std::ssize(buffer_)) fill(start);
    return {buffer_.data() + (start - buffer_start_), bytes};
  }

  template <class Number>
  [[nodiscard]] Number number(bool big_endian = false) {
    std::array<char, sizeof(Number)> bytes{};
    std::ranges::copy(take(bytes.size()), bytes.begin());
    if (big_endian) std::ranges::reverse(bytes);
    return std::bit_cast<Number>(bytes);
  }

 private:
  /// Makes the buffer hold the bytes from `start` up to the position, and some more.
  void fill(std::int64_t start);
  [[noreturn]] void fail_cut_off() const;

  ByteSource& source_;
  std::string name_;
  std::int64_t end_;
  std::string buffer_;
  std::int64_t buffer_start_;
  std::int64_t at_;
};

}  // namespace nxa
