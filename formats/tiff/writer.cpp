#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "formats/codecs/codecs.hpp"
#include "formats/elements/chunked_sink.hpp"
#include "formats/elements/discarding_sink.hpp"
#include "formats/elements/flat.hpp"
#include "formats/format/utf8.hpp"
#include "formats/storage/output_file.hpp"
#include "formats/tiff/arrangement.hpp"
#include "formats/tiff/geo.hpp"
#include "formats/tiff/metadata.hpp"
#include "formats/tiff/metadata_writing.hpp"
#include "formats/tiff/samples.hpp"
#include "formats/tiff/tiff.hpp"

namespace nxa::tiff {
namespace {

using FillPixels = std::function<void(Sink&)>;

class PieceSink final : public ChunkedSink {
 public:
  /// A twin has no `file`, and no `pages`.
  PieceSink(const File* file, ChunkGrid grid, const Form& form, int level, std::int64_t pages)
      : ChunkedSink(std::move(grid), form.codec != Codec::none),
        file_(file),
        form_(form),
        level_(level),
        pieces_(pages * form.piece_count()) {}

  std::optional<TwinTerms> terms() const override {
    return TwinTerms{.terms = packed(grid().shape(), grid().chunk(), form_, level_)};
  }

  [[nodiscard]] std::vector<Piece> pieces() && { return std::move(pieces_); }

 private:
  /// The last strip is short.
  void trim(const Dims& index, ChunkBytes& chunk) const override {
    if (form_.bits == 1) pack_booleans(chunk, form_.piece[column_axis] * form_.piece[sample_axis]);
    if (!form_.is_tiled) chunk.shrink(form_.piece_bytes(grid().number(index)));
  }

  void encode_chunk(ChunkBytes& chunk) override {
    // A list has no axis of rows, along which its tiles would be padded.
    if (form_.is_tiled && chunk.size() < form_.piece_bytes(0)) {
      const std::span<const std::byte> row = chunk.bytes();
      const std::span<std::byte> tile = chunk.next(form_.piece_bytes(0));
      pad(tile);
      std::ranges::copy(row, tile.begin());
    }
    if (form_.codec == Codec::deflate) zlib_encode(chunk, level_);
    if (form_.codec == Codec::zstd) zstd_encode(chunk, level_, /*checksum=*/true);
  }

  void store_chunk(const Dims& index, std::span<const std::byte> encoded) override {
    file_->write_at(end_, encoded);
    pieces_[grid().number(index)] = {end_, std::ssize(encoded)};
    end_ += std::ssize(encoded);
  }

  const File* file_;
  Form form_;
  int level_;
  std::vector<Piece> pieces_;
  std::int64_t end_ = header_bytes;
};

std::vector<Piece> write_pixels(const File& file, const ArraySpec& spec,
                                const Arrangement& arrangement, const FillPixels& fill) {
  const Form& form = arrangement.form;
  if (form.size() == 0) {
    DiscardingSink nowhere;
    fill(nowhere);
    return {{header_bytes, 0}};
  }
  if (!arrangement.is_flat()) {
    PieceSink sink(&file, {spec.shape, arrangement.chunks}, form, level_of(arrangement.compression),
                   arrangement.pages);
    fill(sink);
    return std::move(sink).pieces();
  }
  fill(*flat_sink(file, spec.dtype, spec.shape, {header_bytes}));
  std::vector<Piece> pieces(arrangement.pages * form.piece_count());
  std::int64_t offset = header_bytes;
  for (std::int64_t number = 0; number < std::ssize(pieces); ++number) {
    pieces[number] = {offset, form.piece_bytes(number)};
    offset += pieces[number].size;
  }
  return pieces;
}

class TiffWriter final : public Writer {
 public:
  TiffWriter(const std::filesystem::path& path, const WriteOptions& options)
      : output_(path, options, {.seeks = true}), recoder_(options.warn) {}

  Intake prepare(const Outline& outline, Losses& losses) override try {
    const ArraySpec& spec = outline.arrays.at(0);
    arrangement_ = arrangement_of(spec);
    describe(spec, losses);
    return Writer::prepare(outline, losses);
  } catch (const Damage&) {
    throw;  // It names the input, whose coordinates were read.
  } catch (const Error&) {
    rethrow_in(output_.file().name());
  }

  void add_array(const ArraySpec& spec, const FillPixels& fill) override {
    const std::vector<Piece> pieces = write_pixels(output_.file(), spec, arrangement_, fill);
    const Piece& last = *std::ranges::max_element(pieces, {}, &Piece::offset);
    write_directories(output_.file(), last.offset + last.size, arrangement_.pages,
                      arrangement_.form, pieces, metadata_.description, metadata_.entries);
  }

  void commit() override { output_.commit(); }

 private:
  void describe(const ArraySpec& spec, Losses& losses) {
    const int rows = arrangement_.rows;
    Attributes attributes = unshelved(spec.attributes);
    recoder_.recode(attributes, output_.file().name());
    const std::optional<Grid> grid = grid_of(spec, rows);
    if (grid) {
      remove_transform(attributes);
    } else if (has_coordinates(spec, rows) &&
               (has_map_axes(spec, rows) ||
                find_attribute(attributes, name_of(Tag::geo_keys)) != nullptr)) {
      losses.leave_out("the coordinates, which are not those of an even grid of y and x", "");
    }
    metadata_ = metadata_of(spec, std::move(attributes), arrangement_, losses);
    if (grid) std::ranges::move(entries_of(*grid), std::back_inserter(metadata_.entries));
  }

  OutputFile output_;
  Recoder recoder_;
  Arrangement arrangement_;
  Metadata metadata_;
};

}  // namespace

std::unique_ptr<Writer> create_writer(const std::filesystem::path& path,
                                      const WriteOptions& options) {
  return std::make_unique<TiffWriter>(path, options);
}

std::unique_ptr<Sink> make_twin(Cargo& terms) {
  Dims shape;
  Dims chunk;
  Form form;
  int level = 0;
  terms(shape, chunk, form, level);
  return std::make_unique<PieceSink>(nullptr, ChunkGrid(shape, chunk), form, level, 0);
}

SinkTraits sink_traits(const ArraySpec& spec) {
  const Arrangement arrangement = arrangement_of(spec);
  if (arrangement.form.size() == 0 || arrangement.is_flat()) return {};
  return {.chunks = ChunkGrid(spec.shape, arrangement.chunks).useful_chunk(),
          .compressed = arrangement.form.codec != Codec::none};
}

}  // namespace nxa::tiff
