// From an array's attributes and axis names to a page's tags.
#pragma once

#include <vector>

#include "formats/format/losses.hpp"
#include "formats/tiff/arrangement.hpp"
#include "formats/tiff/directories.hpp"

namespace nxa::tiff {

struct Metadata {
  Entry description;
  std::vector<Entry> entries;
};

/// The attributes are UTF-8, and true of the array (stale.hpp). Tells `losses` of those that it
/// leaves out.
[[nodiscard]] Metadata metadata_of(const ArraySpec& spec, Attributes attributes,
                                   const Arrangement& arrangement, Losses& losses);

}  // namespace nxa::tiff
