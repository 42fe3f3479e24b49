#include "formats/native/stream_source.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "formats/codecs/framing.hpp"
#include "formats/elements/chunk_grid.hpp"
#include "formats/native/chunk_codec.hpp"
#include "kernels/copy.hpp"

namespace nxa::native {
namespace {

/// The shape of the fewest whole chunks that are one run in C order.
Dims band_of(const ChunkGrid& grid) {
  Dims band = grid.useful_chunk();
  bool spreads = false;
  for (int axis = 0; axis < band.size(); ++axis) {
    if (spreads) band[axis] = std::max<std::int64_t>(grid.shape()[axis], 1);
    spreads = spreads || band[axis] > 1;
  }
  return band;
}

/// Serves runs from elements that arrive in pieces.
class PieceSource : public FlatSource {
 public:
  PieceSource(std::shared_ptr<Scanner> scanner, const Description& array, std::string label,
              std::function<void()> finish)
      : FlatSource({.name = std::move(label),
                    .dtype = array.dtype,
                    .layout = array.layout(),
                    .sequential = true}),
        scanner_(std::move(scanner)),
        array_(array),
        finish_(std::move(finish)),
        expected_offset_(scanner_->offset()) {}

  void read_run(std::int64_t position, std::int64_t count, std::byte* to) final {
    if (position < held_start_ || scanner_->offset() != expected_offset_) {
      fail("{}: cannot go back in a stream; save it to a file first", traits().name);
    }
    const int width = width_of(array_.dtype);
    for (const std::int64_t end = position + count; position < end;) {
      std::int64_t taken = std::min(end, arrived_) - position;
      if (taken > 0) {
        std::copy_n(held_ + (position - held_start_) * width, taken * width, to);
      } else {
        taken = advance(position, end, to);
      }
      position += taken;
      to += taken * width;
    }
    expected_offset_ = scanner_->offset();
  }

  void finish() final { finish_(); }

 protected:
  /// The elements of the piece that starts at `position`, which is the next one.
  virtual std::int64_t piece_size(std::int64_t position) = 0;

  /// Reads that piece, and returns where its elements are: at `place`, or in `work_`.
  virtual const std::byte* read_piece(std::int64_t position, std::byte* place) = 0;

  /// The next record that no reader may pass over.
  std::optional<Record> next_record() {
    std::optional<Record> record = scanner_->next();
    while (record && is_optional(record->tag)) record = scanner_->next();
    return record;
  }

  std::shared_ptr<Scanner> scanner_;
  Description array_;
  ChunkBytes work_;

 private:
  /// Reads a piece: straight to `to` if the run holds it whole. Returns the elements put there.
  std::int64_t advance(std::int64_t position, std::int64_t end, std::byte* to) {
    const std::int64_t size = piece_size(arrived_);
    const std::int64_t bytes = size * width_of(array_.dtype);
    const bool is_direct = position == arrived_ && size <= end - position;
    held_ = read_piece(arrived_, is_direct ? to : room_.take(bytes));
    held_start_ = std::exchange(arrived_, arrived_ + size);
    if (!is_direct) return 0;
    if (held_ != to) std::copy_n(held_, bytes, to);
    held_start_ = arrived_;
    return size;
  }

  std::function<void()> finish_;
  std::int64_t expected_offset_;
  std::int64_t arrived_ = 0;
  std::int64_t held_start_ = 0;  // From here up to `arrived_`, the elements are at `held_`.
  const std::byte* held_ = nullptr;
  Scratch room_;
};

class BlockStream final : public PieceSource {
 public:
  using PieceSource::PieceSource;

 private:
  std::int64_t piece_size(std::int64_t position) override {
    if (position == 0) {
      const std::optional<Record> sums = next_record();
      if (!sums) fail_damaged("{}: it has no data", traits().name);
      Blocks::of(*sums, scanner_->next(), traits().name).check_size(array_, traits().name);
    }
    return size_at(position);
  }

  const std::byte* read_piece(std::int64_t position, std::byte* place) override {
    if (!is_sub_byte(array_.dtype)) {
      scanner_->read_block(place);
      return place;
    }
    std::byte* packed = work_.next(scanner_->blocks().end(0)).data();
    scanner_->read_block(packed);
    unpack_elements(packed, 0, size_at(position), bits_of(array_.dtype), place);
    return place;
  }

  [[nodiscard]] std::int64_t size_at(std::int64_t position) const {
    const std::int64_t whole = scanner_->blocks().block_bytes * 8 / bits_of(array_.dtype);
    return std::min(whole, product(array_.shape) - position);
  }
};

class ChunkStream final : public PieceSource {
 public:
  using PieceSource::PieceSource;

 private:
  std::int64_t piece_size(std::int64_t position) override {
    return product(band_at(position).count);
  }

  const std::byte* read_piece(std::int64_t position, std::byte* place) override {
    const Box band = band_at(position);
    const Block to = dense_block(place, array_.dtype, band.count);
    const std::byte* result = place;
    grid_.for_each_piece(band, [&](const ChunkPiece& piece) {
      const Dims& shape = piece.within.count;
      const bool is_all = shape == band.count;
      const std::optional<Record> record = next_record();
      scanner_->leave_body();
      const std::byte* elements =
          read_chunk(scanner_->file(), record, array_, traits().name, grid_.number(piece.chunk),
                     grid_.box(piece.chunk), work_, is_all ? place : nullptr);
      if (is_all) {
        result = elements;
      } else {
        copy_block(dense_block(elements, to.dtype, shape), to.part(piece.in_box, shape));
      }
    });
    return result;
  }

  [[nodiscard]] Box band_at(std::int64_t position) const {
    Dims index = unravel(position, array_.shape);
    for (int axis = 0; axis < index.size(); ++axis) index[axis] /= bands_.chunk()[axis];
    return bands_.box(index);
  }

  ChunkGrid grid_{array_.shape, *array_.chunks};
  ChunkGrid bands_{array_.shape, band_of(grid_)};
};

}  // namespace

bool can_stream(const Description& array) {
  if (!array.chunks) return true;
  const ChunkGrid grid(array.shape, *array.chunks);
  const Dims band = band_of(grid);
  return array.sorted &&
         (band == grid.useful_chunk() || product(band) * width_of(array.dtype) <= max_band_bytes);
}

std::shared_ptr<Source> stream_source(std::shared_ptr<Scanner> scanner, const Description& array,
                                      std::string label, std::function<void()> finish) {
  if (const std::int64_t bytes = packed_bytes(array.dtype, product(array.shape));
      bytes > free_expansion_bytes) {
    scanner->expect(scanner->offset(), std::min(bytes, max_body_bytes) / highest_ratio::zstd);
  }
  if (array.chunks) {
    return std::make_shared<ChunkStream>(std::move(scanner), array, std::move(label),
                                         std::move(finish));
  }
  return std::make_shared<BlockStream>(std::move(scanner), array, std::move(label),
                                       std::move(finish));
}

}  // namespace nxa::native
