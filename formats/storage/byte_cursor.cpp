#include "formats/storage/byte_cursor.hpp"

#include <span>

#include "base/fail.hpp"

namespace nxa {

void ByteCursor::fill(std::int64_t start) {
  // Reads grow, so that a short header costs little, and a long one few calls.
  const auto ahead = std::clamp<std::int64_t>(2 * std::ssize(buffer_), 4 << 10, 256 << 10);
  buffer_.resize(std::max(at_ - start, std::min(ahead, end_ - start)));
  buffer_start_ = start;
  source_.read(start, std::as_writable_bytes(std::span(buffer_)));
}

void ByteCursor::fail_cut_off() const {
  fail_damaged("{}: it is cut off or damaged: what starts at byte {} passes its end, at byte {}",
               name_, at_, end_);
}

}  // namespace nxa
