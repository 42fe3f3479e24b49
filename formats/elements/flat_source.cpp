#include <algorithm>
#include <functional>
#include <ranges>
#include <utility>

#include "array/axes.hpp"
#include "array/memory.hpp"
#include "engine/packed_runs.hpp"
#include "formats/elements/column.hpp"
#include "formats/elements/flat.hpp"
#include "kernels/copy.hpp"

namespace nxa {
namespace {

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
    if (storage_.packed) {
      return read_packed(std::bind_front(&FileSource::read_packed_bytes, this), dtype_, position,
                         count, to);
    }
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

  void read_packed_bytes(std::int64_t first, std::span<std::byte> bytes) {
    const std::int64_t offset = storage_.offset + first;
    const int shared = offset == last_offset_ ? 1 : 0;
    bytes.front() = last_byte_;
    file_->read(offset + shared, bytes.subspan(shared));
    if (traits().sequential) {
      last_offset_ = offset + std::ssize(bytes) - 1;
      last_byte_ = bytes.back();
    }
  }

  void read_members(std::int64_t position, std::int64_t count, std::byte* to) {
    constexpr std::int64_t buffer_bytes = 128 << 10;  // It stays in the cache.
    thread_local Scratch scratch;
    std::byte* buffer = scratch.take(buffer_bytes);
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

std::shared_ptr<FlatSource> flat_source(std::shared_ptr<ByteSource> file, SourceTraits traits,
                                        FlatStorage storage) {
  file = narrowed(std::move(file), storage, width_of(traits.dtype));
  traits.sequential = file->is_stream();
  traits.read_price = file->price();
  return std::make_shared<FileSource>(std::move(file), std::move(traits), std::move(storage));
}

}  // namespace nxa
