// A page is the image of one directory. It is stored in pieces: strips or tiles.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "formats/tiff/container.hpp"
#include "nxa/dims.hpp"
#include "nxa/dtype.hpp"

namespace nxa::tiff {

inline constexpr std::int64_t max_pages = 4'000'000;
inline constexpr std::int64_t max_piece_bytes = std::int64_t{8} << 30;

/// The five axes of every page, in the order in which it is stored. Its samples lie along either
/// the first or the last.
enum PageAxis : std::uint8_t { plane_axis, depth_axis, row_axis, column_axis, sample_axis };
inline constexpr int page_rank = 5;

/// tifffile's letter for each.
inline constexpr std::string_view page_letters = "SZYXS";

using PageExtents = std::array<std::int64_t, page_rank>;

/// All that pages must share to be stacked.
struct Form {
  PageExtents shape{};
  PageExtents piece{};
  bool is_tiled = false;
  int bits = 1;  ///< 0 if the samples differ in their types.
  SampleFormat sample_format = SampleFormat::unsigned_integer;
  Codec codec = Codec::none;
  Predictor predictor = Predictor::none;
  Photometric photometric = Photometric::black_is_zero;
  bool is_subsampled = false;
  bool has_reversed_bits = false;

  friend auto operator<=>(const Form&, const Form&) = default;

  /// Nothing if nxa has none for its samples.
  [[nodiscard]] std::optional<Dtype> dtype() const;

  /// Why nxa cannot read it, as in Unsupported, or "".
  [[nodiscard]] std::string obstacle() const;

  /// Those that tifffile shows: rows, columns, and any other that is longer than 1.
  [[nodiscard]] std::vector<PageAxis> axes() const;

  /// `extents`, but at most the page's.
  [[nodiscard]] PageExtents within(PageExtents extents) const;

  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] std::int64_t samples() const { return shape[plane_axis] * shape[sample_axis]; }
  [[nodiscard]] std::int64_t pieces_along(int axis) const;
  [[nodiscard]] std::int64_t piece_count() const;

  /// These count decoded bytes, in which samples are still packed, and rows end at a byte.
  [[nodiscard]] std::int64_t row_bytes() const;
  [[nodiscard]] std::int64_t piece_bytes(std::int64_t number) const;
  [[nodiscard]] std::int64_t plain_bytes() const;
};

/// As in ArrayInfo; "" if nxa does not know it.
[[nodiscard]] std::string_view name_of(Codec codec);

struct Page {
  const Form* form = nullptr;
  std::int64_t directory = 0;
  Field offsets;
  Field sizes;  ///< Without values if the file leaves them out.
  std::int64_t stored_bytes = 0;

  /// Where its rows start, if they lie uncompressed one after another; else 0.
  std::int64_t plain_offset = 0;

  std::size_t placement = 0;  ///< A hash of its place on the earth; 0 without one.
};

struct Piece {
  std::int64_t offset = 0;
  std::int64_t size = 0;  ///< 0 if it is not stored.
};

/// `count` pieces from `first` on.
[[nodiscard]] std::vector<Piece> pieces_of(const Container& container, const Page& page,
                                           std::int64_t first, std::int64_t count);

/// A file's pages. It throws Damage at once if one is cut off, and keeps no table of their pieces.
class Pages {
 public:
  explicit Pages(Container& container);
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;

  /// In the order of the chain, with null for reduced ones.
  [[nodiscard]] const std::vector<const Page*>& chain() const { return chain_; }

  /// Those and the pages of subdirectories, but for reduced ones unless all are so.
  [[nodiscard]] const std::vector<const Page*>& full() const { return full_; }

  /// Whether there are any beside those.
  [[nodiscard]] bool has_reduced() const { return has_reduced_; }

 private:
  [[nodiscard]] const Page* add(Container& container, const Directory& directory);

  std::set<Form> forms_;
  std::deque<Page> pages_;
  std::vector<const Page*> chain_;
  std::vector<const Page*> full_;
  bool has_reduced_ = false;
};

}  // namespace nxa::tiff
