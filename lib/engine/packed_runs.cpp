#include "engine/packed_runs.hpp"

#include <algorithm>

#include "array/dtype.hpp"
#include "array/memory.hpp"
#include "kernels/copy.hpp"

namespace nxa {

void read_packed(const ReadPackedBytes& read, Dtype dtype, std::int64_t position,
                 std::int64_t count, std::byte* to) {
  constexpr std::int64_t bytes_at_once = 128 << 10;  // They stay in the cache.
  thread_local Scratch scratch;
  const int per_byte = 8 / bits_of(dtype);
  for (std::int64_t done = 0; done < count; done += bytes_at_once * per_byte) {
    const std::int64_t piece = std::min(count - done, bytes_at_once * per_byte);
    const std::int64_t in_byte = (position + done) % per_byte;
    const std::int64_t bytes = packed_bytes(dtype, in_byte + piece);
    std::byte* packed = scratch.take(bytes);
    read((position + done) / per_byte, std::span(packed, bytes));
    unpack_elements(packed, in_byte, piece, bits_of(dtype), to + done);
  }
}

PackedWriter::PackedWriter(const File& file, Dtype dtype, std::int64_t size, std::int64_t offset,
                           bool sequential)
    : file_(file),
      bits_(bits_of(dtype)),
      per_byte_(8 / bits_),
      size_(size),
      offset_(offset),
      sequential_(sequential) {}

void PackedWriter::write(std::int64_t position, std::int64_t count, const std::byte* values) {
  constexpr std::int64_t bytes_at_once = 256 << 10;
  thread_local Scratch scratch;
  std::int64_t done = std::min(count, (per_byte_ - position % per_byte_) % per_byte_);
  write_in_byte(position, done, values);
  while (const std::int64_t bytes = std::min((count - done) / per_byte_, bytes_at_once)) {
    std::byte* packed = scratch.take(bytes);
    pack_elements(values + done, 0, bytes * per_byte_, bits_, packed);
    put((position + done) / per_byte_, {packed, std::size_t(bytes)});
    done += bytes * per_byte_;
  }
  write_in_byte(position + done, count - done, values + done);
}

void PackedWriter::write_in_byte(std::int64_t position, std::int64_t count,
                                 const std::byte* values) {
  if (count == 0) return;
  const std::scoped_lock lock(edge_mutex_);
  const std::int64_t byte = position / per_byte_;
  const std::int64_t end = position + count;
  if (!sequential_) file_.read_at(offset_ + byte, {&edge_, 1});
  pack_elements(values, position % per_byte_, count, bits_, &edge_);
  if (sequential_ && end % per_byte_ != 0 && end != size_) return;
  put(byte, {&edge_, 1});
  edge_ = {};
}

void PackedWriter::put(std::int64_t byte, std::span<const std::byte> bytes) const {
  if (sequential_) {
    file_.write(bytes);
  } else {
    file_.write_at(offset_ + byte, bytes);
  }
}

}  // namespace nxa
