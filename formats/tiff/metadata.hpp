// Between an array's attributes and axis names, and a page's tags. What has no tag goes in the JSON
// of tifffile's description.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/format/format.hpp"
#include "formats/tiff/directories.hpp"
#include "formats/tiff/series.hpp"

namespace nxa::tiff {

/// The attribute that stands for it, which has the name that tifffile gives the tag; else "".
[[nodiscard]] std::string_view name_of(Tag tag);

/// Empty unless the attribute is there, and holds numbers.
[[nodiscard]] std::vector<double> numbers_named(const Attributes& attributes,
                                                std::string_view name);

/// Gives `info`, which has its dtype, its attributes and axis names.
void read_metadata(Container& container, const Series& series, ArrayInfo& info);

struct Metadata {
  Entry description;
  std::vector<Entry> entries;
};

struct MetadataTerms {
  std::string letters;     ///< tifffile's, one for each axis.
  bool has_bands = false;  ///< Whether the samples are an axis that is not named as theirs.

  /// Whether the rows and columns are those that it was read with, one for one.
  bool has_own_pixels = false;
  bool has_own_spacing = false;  ///< Whether they are as far apart as they were, as in a crop.
};

/// The attributes are UTF-8. Tells `losses` of those that it leaves out.
[[nodiscard]] Metadata metadata_of(const ArraySpec& spec, Attributes attributes, const Form& form,
                                   const MetadataTerms& terms, Losses& losses);

}  // namespace nxa::tiff
