#include "formats/codecs/inflater.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/fail.hpp"

namespace nxa {
namespace {

constexpr std::int64_t inflated_at_once = 256 << 10;

}  // namespace

Inflater::Inflater(Stream stream) : stream_(std::move(stream)) {
  const int window_bits = stream_.has_zlib_wrapper ? MAX_WBITS : -MAX_WBITS;
  if (inflateInit2(&zlib_, window_bits) != Z_OK) fail("out of memory");
}

Inflater::~Inflater() { inflateEnd(&zlib_); }

void Inflater::read(std::span<std::byte> to) {
  const std::int64_t end = position_ + std::ssize(to);
  read_at_most(to);
  require(end);
}

void Inflater::pass_to(std::int64_t position) {
  pass_at_most_to(position);
  require(position);
}

void Inflater::pass_to_end() { pass_at_most_to(std::numeric_limits<std::int64_t>::max()); }

void Inflater::pass_at_most_to(std::int64_t position) {
  std::vector<std::byte> buffer;
  while (position_ < position && !has_ended_) {
    buffer.resize(std::min({position - position_, inflated_at_once, 2 * std::ssize(buffer) + 64}));
    read_at_most(buffer);
  }
}

void Inflater::read_at_most(std::span<std::byte> to) {
  while (!to.empty() && !has_ended_) {
    if (zlib_.avail_in == 0) take_input();
    const std::int64_t room = std::min(std::ssize(to), inflated_at_once);
    zlib_.next_out = reinterpret_cast<Bytef*>(to.data());
    zlib_.avail_out = room;
    const int result = inflate(&zlib_, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END) {
      fail_damaged("{}: the data is damaged: its deflate stream is invalid", stream_.name);
    }
    has_ended_ = result == Z_STREAM_END;
    const std::int64_t made = room - zlib_.avail_out;
    if (stream_.on_bytes) stream_.on_bytes(to.first(made));
    position_ += made;
    to = to.subspan(made);
  }
}

// Little at first, since a listing wants only a header.
void Inflater::take_input() {
  input_.resize(std::min(taken_ == 0 ? 1024 : inflated_at_once, stream_.stored_bytes - taken_));
  stream_.file.read(stream_.offset + taken_, input_);
  taken_ += std::ssize(input_);
  zlib_.next_in = reinterpret_cast<Bytef*>(input_.data());
  zlib_.avail_in = input_.size();
}

void Inflater::require(std::int64_t position) const {
  if (position_ >= position) return;
  fail_damaged("{}: the data is damaged: it inflates to {} bytes, but needs {}", stream_.name,
               position_, position);
}

}  // namespace nxa
