// From a page's tags to an array's attributes and axis names.
#pragma once

#include "formats/format/contents.hpp"
#include "formats/tiff/series.hpp"

namespace nxa::tiff {

/// Gives them to `info`, which has its dtype.
void read_metadata(Container& container, const Series& series, ArrayInfo& info);

}  // namespace nxa::tiff
