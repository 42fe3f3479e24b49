// The numbers by which a TIFF file speaks.
#pragma once

#include <cstdint>

namespace nxa::tiff {

enum class Tag : std::uint16_t {
  subfile_kind = 254,
  old_subfile_kind = 255,
  width = 256,
  height = 257,
  bits = 258,
  compression = 259,
  photometric = 262,
  fill_order = 266,
  document_name = 269,
  description = 270,
  make = 271,
  model = 272,
  strip_offsets = 273,
  orientation = 274,
  samples = 277,
  rows_per_strip = 278,
  strip_bytes = 279,
  x_resolution = 282,
  y_resolution = 283,
  planar = 284,
  page_name = 285,
  resolution_unit = 296,
  date = 306,
  artist = 315,
  host_computer = 316,
  predictor = 317,
  white_point = 318,
  chromaticities = 319,
  color_map = 320,
  tile_width = 322,
  tile_height = 323,
  tile_offsets = 324,
  tile_bytes = 325,
  subdirectories = 330,
  extra_samples = 338,
  sample_format = 339,
  subsampling = 530,
  depth = 32997,
  tile_depth = 32998,
  copyright = 33432,
  pixel_scale = 33550,
  metamorph_planes = 33629,
  tie_points = 33922,
  transformation = 34264,
  geo_keys = 34735,
  geo_doubles = 34736,
  geo_text = 34737,
  gdal_metadata = 42112,
  gdal_no_data = 42113,
  rational_polynomials = 50844,
};

enum class Type : std::uint16_t {
  uint8 = 1,
  text = 2,
  uint16 = 3,
  uint32 = 4,
  fraction = 5,
  int8 = 6,
  bytes = 7,
  int16 = 8,
  int32 = 9,
  signed_fraction = 10,
  float32 = 11,
  float64 = 12,
  offset32 = 13,
  uint64 = 16,
  int64 = 17,
  offset64 = 18,
};

enum class Codec : std::uint16_t {
  none = 1,
  huffman = 2,
  fax3 = 3,
  fax4 = 4,
  lzw = 5,
  jpeg = 7,
  deflate = 8,
  packbits = 32773,
  old_deflate = 32946,
  lerc = 34887,
  lzma = 34925,
  zstd = 50000,
  webp = 50001,
};

enum class SampleFormat : std::uint16_t {
  unsigned_integer = 1,
  signed_integer = 2,
  floating = 3,
  untold = 4,
  complex_integer = 5,
  complex_floating = 6,
};

enum class Predictor : std::uint16_t { none = 1, horizontal = 2, floating = 3 };

enum class Photometric : std::uint16_t {
  white_is_zero = 0,
  black_is_zero = 1,
  rgb = 2,
  palette = 3,
  cmyk = 5,
  ycbcr = 6,
};

}  // namespace nxa::tiff
