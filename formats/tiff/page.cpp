#include "formats/tiff/page.hpp"

#include <algorithm>
#include <bit>
#include <unordered_set>

#include "array/axes.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "formats/codecs/framing.hpp"
#include "nxa/layout.hpp"

namespace nxa::tiff {
namespace {

/// The value that all samples have, or 0.
std::int64_t of_all_samples(const Container& container, const Directory& directory, Tag tag,
                            std::int64_t samples) {
  const Field* field = directory.find(tag);
  if (field == nullptr) return 1;
  const std::vector<std::int64_t> values =
      container.integers(*field, 0, std::min(field->count, samples));
  return std::ranges::count(values, values[0]) == std::ssize(values) ? values[0] : 0;
}

void check_extents(const Container& container, const PageExtents& extents) {
  double size = 1;
  for (const std::int64_t extent : extents) size *= double(std::max<std::int64_t>(extent, 1));
  if (size > double(max_elements)) container.fail_damaged_by("a page or tile is too large");
}

Form form_of(Container& container, const Directory& directory) {
  const auto get = [&](Tag tag, std::int64_t otherwise) {
    return container.integer(directory, tag, otherwise);
  };
  const std::int64_t width = get(Tag::width, -1);
  const std::int64_t height = get(Tag::height, -1);
  const std::int64_t samples = std::max<std::int64_t>(get(Tag::samples, 1), 1);
  if (width < 0 || height < 0) container.fail_damaged_by("a page has no width or no height");
  if (samples > UINT16_MAX) container.fail_damaged_by("a page has too many samples");
  container.spend(samples / 8);
  const bool is_planar = get(Tag::planar, 1) == 2;

  Form form;
  form.shape = {is_planar ? samples : 1, get(Tag::depth, 1), height, width,
                is_planar ? 1 : samples};
  form.is_tiled = directory.find(Tag::tile_width) != nullptr;
  if (form.is_tiled) {
    form.piece = {1, get(Tag::tile_depth, 1), get(Tag::tile_height, 0), get(Tag::tile_width, 0),
                  form.shape[sample_axis]};
  } else {
    const std::int64_t rows = get(Tag::rows_per_strip, 0);
    form.piece = {1, 1, rows > 0 ? std::min(rows, height) : height, width, form.shape[sample_axis]};
    for (std::int64_t& extent : form.piece) extent = std::max<std::int64_t>(extent, 1);
  }
  if (std::ranges::count(form.piece, 0) > 0) container.fail_damaged_by("a tile is empty");
  check_extents(container, form.shape);
  check_extents(container, form.piece);

  const std::int64_t bits = of_all_samples(container, directory, Tag::bits, samples);
  form.sample_format =
      SampleFormat(of_all_samples(container, directory, Tag::sample_format, samples));
  form.bits = bits <= 128 && form.sample_format != SampleFormat{} ? int(bits) : 0;
  form.codec = Codec(get(Tag::compression, 1));
  if (form.codec == Codec::old_deflate) form.codec = Codec::deflate;
  constexpr std::array predicted{Codec::lzw, Codec::deflate, Codec::packbits, Codec::lzma,
                                 Codec::zstd};
  if (std::ranges::count(predicted, form.codec) > 0) {
    form.predictor = Predictor(std::max<std::int64_t>(get(Tag::predictor, 1), 1));
  }
  form.photometric = Photometric(get(Tag::photometric, 1));
  if (const Field* field = directory.find(Tag::subsampling);
      field != nullptr && form.photometric == Photometric::ycbcr) {
    form.is_subsampled = container.integers(*field, 0, 2) != std::vector<std::int64_t>{1, 1};
  }
  form.has_reversed_bits = get(Tag::fill_order, 1) == 2;
  return form;
}

/// Checks each piece against the file, and notes what they have in common.
void survey_pieces(Container& container, Page& page) {
  const Form& form = *page.form;
  const std::int64_t count = form.piece_count();
  container.spend(std::min(count, page.offsets.count));
  bool is_plain = form.codec == Codec::none && !form.is_tiled;
  constexpr std::int64_t most_at_once = 1 << 16;
  for (std::int64_t number = 0; number < count;) {
    for (const Piece& piece :
         pieces_of(container, page, number, std::min(count - number, most_at_once))) {
      if (number == 0) page.plain_offset = piece.offset;
      const std::int64_t decoded = form.piece_bytes(number++);
      is_plain = is_plain && piece.size == decoded &&
                 piece.offset == page.plain_offset + page.stored_bytes;
      if (piece.size == 0) continue;
      container.file().reach(piece.offset + piece.size);
      page.stored_bytes = std::min(page.stored_bytes + piece.size, container.file().size());
      if (form.codec == Codec::none && piece.size < decoded) {
        container.fail_damaged_by(
            fmt::format("a strip or tile has {} bytes, but needs {}", piece.size, decoded));
      }
      try {
        check_expansion(piece.size, decoded);
      } catch (const Damage& damage) {
        container.fail_damaged_by(fmt::format("of a strip or tile, {}", damage.what()));
      }
    }
  }
  if (!is_plain) page.plain_offset = 0;
}

std::size_t placement_of(Container& container, const Directory& directory) {
  std::size_t hash = 0;
  for (const Tag tag : {Tag::pixel_scale, Tag::tie_points, Tag::transformation}) {
    for (const double number : container.numbers(directory.find(tag))) {
      hash = hash * 31 + std::hash<double>()(number) + 1;
    }
  }
  return hash;
}

bool is_reduced(const Container& container, const Directory& directory) {
  return container.integer(directory, Tag::subfile_kind, 0) % 2 == 1 ||
         container.integer(directory, Tag::old_subfile_kind, 0) == 2;
}

std::string codec_obstacle(Codec codec) {
  switch (int(codec)) {
    case 6: return "the JPEG compression of before 1995";
    case 22610:
    case 34934: return "the compression JPEG XR";
    case 33003:
    case 33004:
    case 33005:
    case 34712: return "the compression JPEG 2000";
    case 34933: return "the compression PNG";
    case 50002:
    case 52546: return "the compression JPEG XL";
    default: return fmt::format("the unknown compression {}", int(codec));
  }
}

bool has_known_predictor(const Form& form) {
  if (form.predictor == Predictor::floating) {
    return form.sample_format == SampleFormat::floating && form.codec != Codec::packbits;
  }
  const bool has_words = form.bits >= 8 && form.bits <= 64 && std::has_single_bit(0U + form.bits);
  return form.predictor == Predictor::none ||
         (form.predictor == Predictor::horizontal && has_words);
}

}  // namespace

std::optional<Dtype> Form::dtype() const {
  const auto among = [&](std::initializer_list<std::pair<int, Dtype>> choices, bool may_widen) {
    const auto* found = std::ranges::find_if(choices, [&](const auto& choice) {
      return choice.first == bits || (may_widen && bits > 0 && bits < choice.first && bits < 32);
    });
    return found != choices.end() ? std::optional(found->second) : std::nullopt;
  };
  using enum Dtype;
  switch (sample_format) {
    case SampleFormat::unsigned_integer:
    case SampleFormat::untold:
      return among({{1, boolean}, {8, uint8}, {16, uint16}, {32, uint32}, {64, uint64}}, true);
    case SampleFormat::signed_integer:
      return among({{8, int8}, {16, int16}, {32, int32}, {64, int64}}, true);
    case SampleFormat::floating:
      return among({{16, float16}, {24, float32}, {32, float32}, {64, float64}}, false);
    case SampleFormat::complex_integer: return among({{32, complex64}, {64, complex128}}, false);
    case SampleFormat::complex_floating: return among({{64, complex64}, {128, complex128}}, false);
  }
  return std::nullopt;
}

std::string Form::obstacle() const {
  if (bits == 0) return "pixels whose samples differ in type";
  if (!dtype()) return fmt::format("samples of {} bits in format {}", bits, int(sample_format));
  if (codec != Codec::none && name_of(codec).empty()) return "data behind " + codec_obstacle(codec);
  if (!has_known_predictor(*this)) {
    return fmt::format("{}-bit samples behind the predictor {}", bits, int(predictor));
  }
  if (is_subsampled && (codec != Codec::jpeg || shape[plane_axis] > 1)) return "subsampled YCbCr";
  if ((codec != Codec::none || is_tiled) && piece_bytes(0) > max_piece_bytes) {
    return fmt::format("strips or tiles past the limit of {}", size_text(max_piece_bytes));
  }
  return "";
}

std::vector<PageAxis> Form::axes() const {
  std::vector<PageAxis> shown;
  for (const PageAxis axis : {plane_axis, depth_axis, row_axis, column_axis, sample_axis}) {
    if (shape[axis] != 1 || axis == row_axis || axis == column_axis) shown.push_back(axis);
  }
  return shown;
}

PageExtents Form::within(PageExtents extents) const {
  for (int axis = 0; axis < page_rank; ++axis) extents[axis] = std::min(extents[axis], shape[axis]);
  return extents;
}

std::int64_t Form::size() const { return product(Dims(shape.begin(), shape.end())); }

std::int64_t Form::pieces_along(int axis) const { return ceil_div(shape[axis], piece[axis]); }

std::int64_t Form::piece_count() const {
  std::int64_t count = 1;
  for (int axis = 0; axis < page_rank; ++axis) count *= pieces_along(axis);
  return count;
}

std::int64_t Form::row_bytes() const {
  return ceil_div(piece[column_axis] * piece[sample_axis] * bits, 8);
}

std::int64_t Form::piece_bytes(std::int64_t number) const {
  std::int64_t rows = piece[row_axis];
  if (!is_tiled && number > 0) {
    rows = std::min(rows, shape[row_axis] - number % pieces_along(row_axis) * rows);
  }
  return piece[depth_axis] * rows * row_bytes();
}

std::int64_t Form::plain_bytes() const {
  return shape[plane_axis] * shape[depth_axis] * shape[row_axis] * row_bytes();
}

std::string_view name_of(Codec codec) {
  switch (codec) {
    case Codec::huffman:
    case Codec::fax3:
    case Codec::fax4: return "ccitt";
    case Codec::lzw: return "lzw";
    case Codec::jpeg: return "jpeg";
    case Codec::deflate: return "gzip";
    case Codec::packbits: return "packbits";
    case Codec::lerc: return "lerc";
    case Codec::lzma: return "lzma";
    case Codec::zstd: return "zstd";
    case Codec::webp: return "webp";
    default: return "";
  }
}

std::vector<Piece> pieces_of(const Container& container, const Page& page, std::int64_t first,
                             std::int64_t count) {
  const Form& form = *page.form;
  const bool is_compressed = form.codec != Codec::none;
  const std::vector<std::int64_t> offsets = container.integers(page.offsets, first, count);
  const std::vector<std::int64_t> sizes = is_compressed || page.sizes.count > 0
                                              ? container.integers(page.sizes, first, count)
                                              : std::vector<std::int64_t>(count);
  std::vector<Piece> pieces(count);
  for (std::int64_t i = 0; i < count; ++i) {
    if (offsets[i] == 0 && sizes[i] == 0) continue;
    // Some writers leave out the sizes that go without saying, or round them up.
    const std::int64_t plain = form.piece_bytes(first + i);
    const bool is_told = is_compressed || (sizes[i] > 0 && sizes[i] < plain);
    pieces[i] = {offsets[i], is_told ? sizes[i] : plain};
    if (offsets[i] < 8) container.fail_damaged_by("a strip or tile lies in its header");
  }
  return pieces;
}

Pages::Pages(Container& container) {
  std::unordered_set<std::int64_t> seen;
  const auto visit = [&](std::int64_t offset) {
    if (!seen.insert(offset).second) container.fail_damaged_by("its directories form a loop");
    if (std::ssize(seen) > max_pages) {
      fail("{}: it has more pages than the limit of {}", container.file().name(),
           grouped(max_pages));
    }
    return container.directory(offset);
  };
  std::vector<std::int64_t> reduced;
  for (std::int64_t offset = container.first_directory(); offset != 0;) {
    const Directory directory = visit(offset);
    offset = directory.next;
    if (directory.fields.empty()) continue;
    const bool is_full = !is_reduced(container, directory);
    chain_.push_back(is_full ? add(container, directory) : nullptr);
    if (!is_full) reduced.push_back(directory.offset);
    for (const double below : container.numbers(directory.find(Tag::subdirectories))) {
      const bool is_offset = below >= 8 && below < 0x1p53;
      if (!is_offset || seen.contains(std::int64_t(below))) continue;
      const Directory sub = container.directory(std::int64_t(below));
      if (sub.find(Tag::width) == nullptr || is_reduced(container, sub)) {
        has_reduced_ = true;
      } else {
        std::ignore = add(container, sub);
      }
    }
  }
  if (!full_.empty() && !reduced.empty()) has_reduced_ = true;
  if (full_.empty()) {
    for (const std::int64_t offset : reduced) {
      std::ignore = add(container, container.directory(offset));
    }
  }
  if (full_.empty()) container.fail_damaged_by("it has no page");
}

const Page* Pages::add(Container& container, const Directory& directory) {
  Page& page = pages_.emplace_back(
      Page{&*forms_.insert(form_of(container, directory)).first, directory.offset});
  const auto either = [&](Tag of_tiles, Tag of_strips) {
    const Field* field = directory.find(of_tiles);
    if (field == nullptr) field = directory.find(of_strips);
    return field != nullptr ? *field : Field{page.form->is_tiled ? of_tiles : of_strips};
  };
  page.offsets = either(Tag::tile_offsets, Tag::strip_offsets);
  page.sizes = either(Tag::tile_bytes, Tag::strip_bytes);
  if (page.form->obstacle().empty()) survey_pieces(container, page);
  page.placement = placement_of(container, directory);
  full_.push_back(&page);
  return &page;
}

}  // namespace nxa::tiff
