#include "formats/tiff/arrangement.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "array/axes.hpp"
#include "array/dtype.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "formats/tiff/geo.hpp"
#include "formats/tiff/series.hpp"

namespace nxa::tiff {
namespace {

/// TIFF requires that a tile's sides be multiples of this.
constexpr std::int64_t tile_unit = 16;
constexpr std::int64_t usual_tile_side = 256;
constexpr std::int64_t most_usual_piece_bytes = 1 << 20;

std::int64_t in_whole_units(std::int64_t extent) { return ceil_div(extent, tile_unit) * tile_unit; }

void choose_samples(Form& form, Dtype dtype) {
  const Kind kind = kind_of(dtype);
  form.bits = kind == Kind::boolean ? 1 : bits_of(dtype);
  form.sample_format = kind == Kind::floating  ? SampleFormat::floating
                       : kind == Kind::complex ? SampleFormat::complex_floating
                       : is_signed(dtype)      ? SampleFormat::signed_integer
                                               : SampleFormat::unsigned_integer;
  if (form.dtype() == dtype) return;
  const Dtype wider = kind == Kind::floating ? Dtype::float32 : form.dtype().value();
  fail("TIFF has no {}; use cast({}), or write nxa", dtype, wider);
}

/// A copy of a compressed TIFF file is compressed too.
Compression compression_of(const ArraySpec& spec) {
  if (spec.compression) return *spec.compression;
  if (spec.input_compression.empty()) return {};
  return parse_compression(spec.input_compression == "zstd" ? "zstd" : "gzip");
}

/// An axis holds a pixel's samples if it is named so or looks like colours. The axis before those
/// of a map holds its bands, as GDAL would show only the first of several pages.
void choose_page(Arrangement& arrangement, const ArraySpec& spec) {
  const int rank = spec.shape.size();
  const auto extent = [&](int axis) { return axis >= 0 ? spec.shape[axis] : 1; };
  const auto name = [&](int axis) { return spec.axis_names.empty() ? "" : spec.axis_names[axis]; };
  const auto may_be_samples = [&](int axis) {
    return rank >= 3 && extent(axis) > 1 && extent(axis) <= UINT16_MAX;
  };
  const int last = rank - 1;
  const bool is_interleaved =
      may_be_samples(last) && (name(last) == "s" || has_map_axes(spec, last - 2) ||
                               (name(last).empty() && (extent(last) == 3 || extent(last) == 4)));
  const int rows = arrangement.rows = last - (is_interleaved ? 2 : 1);
  const bool is_planar =
      !is_interleaved && may_be_samples(rows - 1) &&
      (name(rows - 1) == "s" || (has_map_axes(spec, rows) && has_coordinates(spec, rows)));
  arrangement.has_bands = is_planar && name(rows - 1) != "s";
  arrangement.form.shape = {is_planar ? extent(rows - 1) : 1, 1, extent(rows), extent(rows + 1),
                            is_interleaved ? extent(last) : 1};
  if (product(spec.shape) == 0) arrangement.form.shape = {1, 1, 0, 0, 1};
}

std::string letters_of(const ArraySpec& spec, const AxisPlaces& places) {
  std::string letters(spec.shape.size(), 'Q');
  for (std::size_t axis = 0; axis < spec.axis_names.size(); ++axis) {
    const std::string& name = spec.axis_names[axis];
    if (name == "time" ||
        (name.size() == 1 && std::string_view("tzcaprhe").find(name) != name.npos)) {
      letters[axis] = char(name[0] - 'a' + 'A');
    }
  }
  for (int axis = 0; axis < page_rank; ++axis) {
    if (places[axis] >= 0) letters[places[axis]] = page_letters[axis];
  }
  return letters;
}

void choose_usual_pieces(Form& form, int width) {
  const std::int64_t pixel_bytes = form.shape[sample_axis] * width;
  const std::int64_t height = form.shape[row_axis];
  const std::int64_t length = form.shape[column_axis];
  std::int64_t& rows = form.piece[row_axis];
  std::int64_t& columns = form.piece[column_axis];
  const bool is_small = height < tile_unit && length * pixel_bytes <= most_usual_piece_bytes;
  form.is_tiled = form.codec != Codec::none && !is_small;
  if (!form.is_tiled) {
    rows = std::clamp<std::int64_t>(most_usual_piece_bytes / 4 / (length * pixel_bytes), 1, height);
    columns = length;
    return;
  }
  std::int64_t side = usual_tile_side;
  while (side > tile_unit && side * side * pixel_bytes > most_usual_piece_bytes) side /= 2;
  rows = std::min(side, in_whole_units(height));
  columns = std::min(in_whole_units(side * side / rows), in_whole_units(length));
}

/// Whole rows are strips.
void choose_asked_pieces(Form& form, const Dims& asked, const AxisPlaces& places) {
  const auto asked_along = [&](int axis) { return places[axis] >= 0 ? asked[places[axis]] : 1; };
  form.is_tiled = asked_along(column_axis) < form.shape[column_axis];
  for (const int axis : {row_axis, column_axis}) {
    form.piece[axis] = form.is_tiled ? in_whole_units(asked_along(axis)) : asked_along(axis);
  }
  const Dims fitting = placed(form.within(form.piece), places, asked.size());
  if (fitting == asked) return;
  fail("a TIFF tile is a part of one page, with sides that are multiples of {}; give {} {}",
       tile_unit, Setting::chunks, fmt::format("{}", fmt::join(fitting, ",")));
}

}  // namespace

Arrangement arrangement_of(const ArraySpec& spec) {
  Arrangement arrangement;
  Form& form = arrangement.form;
  choose_samples(form, spec.dtype);
  choose_page(arrangement, spec);
  form.piece = {1, 1, 1, 1, form.shape[sample_axis]};
  if (form.size() == 0) {
    arrangement.letters.assign(spec.shape.size(), 'Q');
    return arrangement;
  }
  arrangement.pages = product(spec.shape) / form.size();
  if (std::max(form.shape[row_axis], form.shape[column_axis]) > INT32_MAX) {
    fail("TIFF holds at most {} rows and columns; reshape the array", grouped(INT32_MAX));
  }
  if (arrangement.pages > max_pages) {
    fail("it would have {} pages, past the limit of {}; make its last two axes larger",
         grouped(arrangement.pages), grouped(max_pages));
  }

  arrangement.compression = compression_of(spec);
  if (arrangement.compression.codec == Compression::Codec::gzip) form.codec = Codec::deflate;
  if (arrangement.compression.codec == Compression::Codec::zstd) form.codec = Codec::zstd;
  const AxisPlaces places = places_in(spec.shape, form).value();
  if (spec.chunks) {
    choose_asked_pieces(form, *spec.chunks, places);
  } else {
    choose_usual_pieces(form, width_of(spec.dtype));
  }
  if (const std::string obstacle = form.obstacle(); !obstacle.empty()) {
    fail("it would have {}", obstacle);
  }
  arrangement.letters = letters_of(spec, places);
  arrangement.chunks = placed(form.piece, places, spec.shape.size());
  return arrangement;
}

}  // namespace nxa::tiff
