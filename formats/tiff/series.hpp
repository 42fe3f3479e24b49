// Which pages make which arrays. The rules are tifffile's.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "attributes/attributes.hpp"
#include "base/message.hpp"
#include "formats/tiff/page.hpp"
#include "formats/tiff/pixel_size.hpp"

namespace nxa::tiff {

/// Pages of one form, which its first axes count in C order.
struct Series {
  Dims shape;
  std::string letters;  ///< tifffile's, one for each axis.

  /// If there is only one where the shape asks for more, the rows of the others follow its own.
  std::vector<const Page*> pages;

  std::string shaped_description;  ///< tifffile's JSON, if that gave the shape.

  /// Whether tifffile does not count it as a series, as it seems a smaller copy of another, or the
  /// description leaves it out.
  bool is_extra = false;

  bool is_ome = false;
  Length pixel_width;  ///< These two are OME's; 0 if it tells none.
  Length pixel_height;

  [[nodiscard]] const Form& form() const { return *pages[0]->form; }

  /// Appends an axis, unless its extent is 1.
  void add_axis(char letter, std::int64_t extent);
  void add_page_axes();
};

/// For each axis of a page, the one that it is of `shape`, or -1 if that lacks it.
using AxisPlaces = std::array<int, page_rank>;

/// Nothing unless `shape` ends as a page does, but for extents of 1.
[[nodiscard]] std::optional<AxisPlaces> places_in(const Dims& shape, const Form& form);

/// Those of a part of a page, along the axes of such a shape.
[[nodiscard]] Dims placed(const PageExtents& extents, const AxisPlaces& places, int rank);

/// Whether there are any, and all have one form.
[[nodiscard]] bool are_alike(std::span<const Page* const> pages);

/// The texts of the first two ImageDescription fields.
[[nodiscard]] std::vector<std::string> descriptions_of(Container& container, const Page& page);

[[nodiscard]] bool is_shaped_description(std::string_view text);

/// Each page is in at least one of them. A description that does not fit the pages is passed over,
/// with a warning.
[[nodiscard]] std::vector<Series> find_series(Container& container, const Pages& pages,
                                              const Warn& warn);

}  // namespace nxa::tiff
