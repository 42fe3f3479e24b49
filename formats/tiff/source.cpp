#include "formats/tiff/source.hpp"

#include <algorithm>
#include <bit>
#include <mutex>
#include <utility>

#include "base/fail.hpp"
#include "formats/codecs/codecs.hpp"
#include "formats/elements/chunked_source.hpp"
#include "formats/tiff/library.hpp"
#include "formats/tiff/samples.hpp"
#include "kernels/copy.hpp"

namespace nxa::tiff {
namespace {

/// Strips are often a single row, and are read in groups of up to this size.
constexpr std::int64_t group_bytes = 256 << 10;

bool is_plain(const Series& series) {
  return std::ranges::none_of(series.pages, [](auto* page) { return page->plain_offset == 0; });
}

bool is_flat(const Series& series) {
  return is_plain(series) && has_whole_samples(series.form()) && !series.form().has_reversed_bits;
}

/// Of a series whose pages are plain.
std::int64_t plain_offset(const Series& series, std::int64_t page) {
  if (series.pages.size() > 1) return series.pages[page]->plain_offset;
  return series.pages[0]->plain_offset + page * series.form().plain_bytes();
}

PageExtents page_chunk(const Series& series) {
  const Form& form = series.form();
  PageExtents chunk = form.piece;
  if (form.is_tiled) return form.within(chunk);
  const std::int64_t step = is_plain(series) ? 1 : chunk[row_axis];
  const std::int64_t row = chunk[column_axis] * chunk[sample_axis] * width_of(form.dtype().value());
  // A power of two is the likeliest to line up with an output's chunks.
  const auto steps = std::bit_floor(std::max<std::uint64_t>(group_bytes / (step * row), 1));
  chunk[row_axis] = std::int64_t(steps) * step;
  return form.within(chunk);
}

Dims full_chunks(const Series& series) {
  return placed(page_chunk(series), places_in(series.shape, series.form()).value(),
                series.shape.size());
}

/// Uncompressed pages, of which only what is asked for is read.
class PlainPages final : public FlatSource {
 public:
  PlainPages(SourceTraits traits, std::shared_ptr<const Document> document, const Series& series)
      : FlatSource(std::move(traits)), document_(std::move(document)), series_(series) {}

  void read_run(std::int64_t position, std::int64_t count, std::byte* to) override {
    const Container& container = document_->container;
    const std::int64_t page_bytes = series_.form().plain_bytes();
    const int width = width_of(traits().dtype);
    const std::span all(to, count * width);
    std::int64_t page = position * width / page_bytes;
    std::int64_t within = position * width % page_bytes;
    for (std::span rest = all; !rest.empty(); within = 0) {
      const std::int64_t offset = plain_offset(series_, page) + within;
      std::int64_t size = page_bytes - within;
      for (++page; size < std::ssize(rest) && plain_offset(series_, page) == offset + size;
           ++page) {
        size += page_bytes;
      }
      size = std::min(size, std::ssize(rest));
      container.file().read(offset, rest.first(size));
      rest = rest.subspan(size);
    }
    if (container.is_big_endian()) swap_samples(all, series_.form());
  }

 private:
  std::shared_ptr<const Document> document_;
  const Series& series_;
};

class PieceSource final : public ChunkedSource {
 public:
  PieceSource(std::string name, std::shared_ptr<const Document> document, const Series& series,
              Fill fill)
      : ChunkedSource(std::move(name), fill.dtype, {series.shape, full_chunks(series)},
                      series.form().codec != Codec::none, document->container.file().price()),
        document_(std::move(document)),
        container_(document_->container),
        series_(series),
        form_(series.form()),
        places_(places_in(series.shape, form_).value()),
        chunk_(page_chunk(series)),
        is_plain_(is_plain(series)),
        fill_(std::move(fill)) {}

 private:
  struct Place {
    std::int64_t page = 0;
    PageExtents start{};
  };

  [[nodiscard]] Place place_of(const Dims& index) const {
    Place place;
    for (int axis = 0; axis < index.size(); ++axis) {
      const auto own = std::ranges::find(places_, axis) - places_.begin();
      if (own < page_rank) {
        place.start[own] = index[axis] * chunk_[own];
      } else {
        place.page = place.page * series_.shape[axis] + index[axis];
      }
    }
    return place;
  }

  [[nodiscard]] std::int64_t first_piece(const Place& place) const {
    std::int64_t number = 0;
    for (int axis = 0; axis < page_rank; ++axis) {
      number = number * form_.pieces_along(axis) + place.start[axis] / form_.piece[axis];
    }
    return number;
  }

  [[nodiscard]] std::int64_t rows_at(const Place& place) const {
    return std::min(chunk_[row_axis], form_.shape[row_axis] - place.start[row_axis]);
  }

  const Fill* stand_in(const Dims& index) override {
    if (is_plain_) return nullptr;
    const Place place = place_of(index);
    const Page& page = *series_.pages[place.page];
    return pieces_of(container_, page, first_piece(place), 1)[0].size == 0 ? &fill_ : nullptr;
  }

  void decode_chunk(const Dims& index, ChunkBytes& chunk) override {
    thread_local ChunkBytes piece;
    const Place place = place_of(index);
    const Dtype dtype = traits().dtype;
    const Dims shape(chunk_.begin(), chunk_.end());
    const std::int64_t bytes = product(shape) * width_of(dtype);
    Block whole = dense_block<std::byte>(nullptr, dtype, shape);

    // Brings `rows` rows of a piece to the chunk's row `first`, without a copy if they are all.
    const auto put = [&](std::int64_t first, std::int64_t rows, bool is_stored) {
      Dims stored(form_.piece.begin(), form_.piece.end());
      if (!form_.is_tiled) stored[row_axis] = rows;
      if (is_stored && stored == shape) return std::swap(chunk, piece);
      if (whole.data == nullptr) whole.data = chunk.next(bytes).data();
      Dims count = shape;
      count[row_axis] = rows;
      copy_block(is_stored ? ConstBlock{piece.bytes().data(), dtype, count, c_strides(stored)}
                           : fill_.broadcast(count),
                 whole.part({0, 0, first, 0, 0}, count));
    };

    const std::int64_t rows = rows_at(place);
    if (is_plain_) {
      read_plain(place, piece);
      return put(0, rows, true);
    }
    const Page& page = *series_.pages[place.page];
    const std::int64_t step = form_.piece[row_axis];
    std::int64_t number = first_piece(place);
    std::int64_t row = 0;
    for (const Piece& stored : pieces_of(container_, page, number, ceil_div(rows, step))) {
      if (stored.size > 0) read_piece(page, number, stored, piece, index);
      put(row, std::min(step, rows - row), stored.size > 0);
      row += step;
      ++number;
    }
  }

  void read_plain(const Place& place, ChunkBytes& rows) const {
    std::int64_t row = 0;
    for (int axis = 0; axis <= row_axis; ++axis) row = row * form_.shape[axis] + place.start[axis];
    container_.file().read(plain_offset(series_, place.page) + row * form_.row_bytes(),
                           rows.next(rows_at(place) * form_.row_bytes()));
    decode_here(rows, rows.size());
    if (!has_whole_samples(form_)) widen_samples(rows, form_);
  }

  void read_piece(const Page& page, std::int64_t number, const Piece& stored, ChunkBytes& rows,
                  const Dims& index) {
    container_.file().reach(stored.offset + stored.size);
    container_.file().read(stored.offset, rows.next(stored.size));
    try {
      const Codec codec = form_.codec;
      if (codec == Codec::none || codec == Codec::deflate || codec == Codec::zstd) {
        decode_here(rows, form_.piece_bytes(number));
      } else {
        decode_in_library(page, number, rows);
      }
    } catch (const Damage& damage) {
      fail_damaged("{}: the {} at {} is damaged: {}", traits().name,
                   form_.is_tiled ? "tile" : "strip", grid().box(index).start, damage.message());
    } catch (const Error&) {
      rethrow_in(traits().name);
    }
    if (!has_whole_samples(form_)) widen_samples(rows, form_);
  }

  /// nxa's own codecs need no handle, which counts among thousands of files, and they check the
  /// whole of a strip that has rows to spare.
  void decode_here(ChunkBytes& rows, std::int64_t bytes) const {
    if (form_.has_reversed_bits) reverse_bits(rows.bytes());
    const std::int64_t most_bytes = form_.piece_bytes(0) + (64 << 10);
    if (form_.codec == Codec::deflate) zlib_decode(rows, most_bytes);
    if (form_.codec == Codec::zstd) zstd_decode(rows, most_bytes);
    if (rows.size() < bytes) fail_damaged("it holds {} bytes, not {}", rows.size(), bytes);
    rows.shrink(bytes);
    if (container_.is_big_endian() && has_byte_order(form_) &&
        form_.predictor != Predictor::floating) {
      swap_samples(rows.bytes(), form_);
    }
    undo_predictor(rows.bytes(), form_);
  }

  void decode_in_library(const Page& page, std::int64_t number, ChunkBytes& rows) {
    std::unique_ptr<Decoder> decoder;
    if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
      decoder = std::move(idle_.back());
      idle_.pop_back();
    }
    if (!decoder) decoder = std::make_unique<Decoder>(container_.file());
    const std::span<std::byte> stored = rows.bytes();
    decoder->decode(page, number, stored, rows.next(form_.piece_bytes(number)));
    if (container_.is_big_endian() && form_.bits == 24 && !has_byte_order(form_)) {
      swap_samples(rows.bytes(), form_);  // It has swapped them too.
    }
    // libtiff has no predictor for PackBits, but tifffile writes one.
    if (form_.codec == Codec::packbits) undo_predictor(rows.bytes(), form_);
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(decoder));
  }

  std::shared_ptr<const Document> document_;
  const Container& container_;
  const Series& series_;
  const Form& form_;
  AxisPlaces places_;
  PageExtents chunk_;
  bool is_plain_;
  Fill fill_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Decoder>> idle_;
};

}  // namespace

std::optional<Dims> chunks_of(const Series& series) {
  if (series.form().size() == 0 || is_plain(series)) return std::nullopt;
  return full_chunks(series);
}

std::shared_ptr<Source> source_of(std::shared_ptr<const Document> document, const Series& series,
                                  const std::optional<Array>& fill, std::string name) {
  const Dtype dtype = series.form().dtype().value();
  Fill absent{dtype, std::vector<std::byte>(width_of(dtype))};
  if (fill) {
    const Claim claim(fill->buffer());
    std::ranges::copy(claim.bytes().first(absent.values.size()), absent.values.begin());
  }
  if (std::ranges::all_of(series.pages, [](auto* page) { return page->stored_bytes == 0; })) {
    return fill_source(std::move(name), series.shape, std::move(absent));
  }
  if (!is_flat(series)) {
    return std::make_shared<PieceSource>(std::move(name), std::move(document), series,
                                         std::move(absent));
  }
  SourceTraits traits{.name = std::move(name),
                      .dtype = dtype,
                      .layout = Layout(series.shape),
                      .read_price = document->container.file().price()};
  return std::make_shared<PlainPages>(std::move(traits), std::move(document), series);
}

}  // namespace nxa::tiff
