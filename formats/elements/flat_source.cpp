#include <algorithm>
#include <cstring>
#include <ranges>
#include <utility>

#include "array/axes.hpp"
#include "array/memory.hpp"
#include "formats/elements/column.hpp"
#include "formats/elements/flat.hpp"
#include "kernels/copy.hpp"

namespace nxa {
namespace {

/// Packed elements and records pass through a buffer of this size, which stays in the cache.
constexpr std::int64_t buffer_bytes = 128 << 10;

std::byte* thread_buffer() {
  thread_local Scratch scratch;
  return scratch.take(buffer_bytes + 1);
}

class FileSource final : public FlatSource {
 public:
  FileSource(std::shared_ptr<ByteSource> file, SourceTraits traits, FlatStorage storage)
      : FlatSource(std::move(traits)),
        file_(std::move(file)),
        storage_(std::move(storage)),
        dtype_(this->traits().dtype),
        width_(width_of(dtype_)) {
    storage_.packed = storage_.packed && is_sub_byte(dtype_);
    storage_.end = std::max(storage_.end, end_of(this->traits().layout.span().hi));
    if (!file_->is_stream()) file_->reach(storage_.end);
  }

  void read_run(std::int64_t position, std::int64_t count, std::byte* to) override {
    if (storage_.packed) return read_packed(position, count, to);
    if (storage_.extents.empty()) {
      file_->read(offset_of(position), {to, std::size_t(count * width_)});
    } else {
      read_members(position, count, to);
    }
    if (is_sub_byte(dtype_)) keep_low_bits(to, count, bits_of(dtype_));
    const int part_width = width_of(part_of(dtype_));
    if (storage_.big_endian) swap_bytes(to, count * width_ / part_width, part_width);
  }

  void finish() override {
    file_->reach(storage_.end);
    if (!storage_.leaves_rest) file_->read_to_end();
  }

 private:
  /// Of the byte in which the element starts.
  [[nodiscard]] std::int64_t offset_of(std::int64_t position) const {
    if (storage_.packed) return storage_.offset + position * bits_of(dtype_) / 8;
    if (storage_.extents.empty()) return storage_.offset + position * width_;
    return storage_.offset + dot(unravel(position, storage_.extents), storage_.byte_strides);
  }

  /// The offset after the first `count` positions.
  [[nodiscard]] std::int64_t end_of(std::int64_t count) const {
    return count == 0 ? storage_.offset : offset_of(count - 1) + width_;
  }

  void read_packed(std::int64_t position, std::int64_t count, std::byte* to) {
    const int bits = bits_of(dtype_);
    const int per_byte = 8 / bits;
    std::byte* buffer = thread_buffer();
    for (const std::int64_t end = position + count; position < end;) {
      const std::int64_t piece = std::min(end - position, buffer_bytes * per_byte);
      const std::int64_t offset = offset_of(position);
      const std::int64_t bytes = end_of(position + piece) - offset;
      const int shared = offset == last_offset_ ? 1 : 0;
      buffer[0] = last_byte_;
      file_->read(offset + shared, {buffer + shared, std::size_t(bytes - shared)});
      if (traits().sequential) {
        last_offset_ = offset + bytes - 1;
        last_byte_ = buffer[bytes - 1];
      }
      unpack_elements(buffer, position % per_byte, piece, bits, to);
      position += piece;
      to += piece;
    }
  }

  void read_members(std::int64_t position, std::int64_t count, std::byte* to) {
    std::byte* buffer = thread_buffer();
    for (const std::int64_t end = position + count; position < end;) {
      const std::int64_t offset = offset_of(position);
      const auto fits = [&](std::int64_t p) { return end_of(p + 1) - offset <= buffer_bytes; };
      const auto rest = std::views::iota(position, end);
      const auto piece = std::int64_t(std::ranges::partition_point(rest, fits) - rest.begin());
      file_->read(offset, {buffer, std::size_t(end_of(position + piece) - offset)});
      gather_members(buffer, position, piece, to);
      to += piece * width_;
      position += piece;
    }
  }

  /// `from` is the element at `position`.
  void gather_members(const std::byte* from, std::int64_t position, std::int64_t count,
                      std::byte* to) const {
    const Dims& extents = storage_.extents;
    const Dims& strides = storage_.byte_strides;
    Dims index = unravel(position, extents);
    const std::int64_t first = dot(index, strides);
    while (count > 0) {
      const std::int64_t row = std::min(count, extents.back() - index.back());
      copy_words(from + (dot(index, strides) - first), strides.back(), to, width_, row, width_);
      to += row * width_;
      count -= row;
      index.back() += row - 1;
      next_index(index, extents);
    }
  }

  std::shared_ptr<ByteSource> file_;
  FlatStorage storage_;
  Dtype dtype_;
  int width_;

  // A stream's last byte, in which the next packed run may start.
  std::int64_t last_offset_ = -1;
  std::byte last_byte_{};
};

/// Makes `storage` that of the member within its own column, if that serves better.
std::shared_ptr<ByteSource> narrowed(std::shared_ptr<ByteSource> file, FlatStorage& storage,
                                     int element_width) {
  if (!storage.table || file->is_stream() || product(storage.extents) == 0) return file;
  std::int64_t width = element_width;
  for (int axis = 1; axis < storage.extents.size(); ++axis) {
    width += (storage.extents[axis] - 1) * storage.byte_strides[axis];
  }
  const std::int64_t record = storage.byte_strides[0];
  if (!RecordCache::suits(width, record)) return file;
  const std::int64_t end = storage.table_offset + storage.extents[0] * record;
  file->reach(std::max(end, std::exchange(storage.end, 0)));
  ColumnPlace place{storage.table, storage.table_offset, end,
                    std::exchange(storage.offset, 0) - storage.table_offset, width};
  storage.byte_strides[0] = width;
  if (product(storage.extents) * element_width == storage.extents[0] * width) storage.extents = {};
  return column_of(std::move(file), std::move(place));
}

}  // namespace

void copy_words(const std::byte* from, std::int64_t from_step, std::byte* to, std::int64_t to_step,
                std::int64_t count, int width) {
  const auto copy = [&](auto bytes) {
    for (std::int64_t i = 0; i < count; ++i) {
      std::memcpy(to + i * to_step, from + i * from_step, bytes);
    }
  };
  switch (width) {
    case 1: return copy(std::integral_constant<int, 1>{});
    case 2: return copy(std::integral_constant<int, 2>{});
    case 4: return copy(std::integral_constant<int, 4>{});
    case 8: return copy(std::integral_constant<int, 8>{});
    default: return copy(width);
  }
}

void keep_low_bits(std::byte* data, std::int64_t count, int bits) {
  const std::uint64_t mask = 0x0101010101010101U * ((1U << bits) - 1);
  std::int64_t i = 0;
  for (; i + 8 <= count; i += 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, data + i, 8);
    word &= mask;
    std::memcpy(data + i, &word, 8);
  }
  for (; i < count; ++i) data[i] &= std::byte(mask);
}

std::shared_ptr<FlatSource> flat_source(std::shared_ptr<ByteSource> file, SourceTraits traits,
                                        FlatStorage storage) {
  file = narrowed(std::move(file), storage, width_of(traits.dtype));
  traits.sequential = file->is_stream();
  traits.read_price = file->price();
  return std::make_shared<FileSource>(std::move(file), std::move(traits), std::move(storage));
}

}  // namespace nxa
