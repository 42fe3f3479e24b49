// What a file holds on an array that no attribute stands for, and that a copy will thus lack.
#pragma once

#include <string>
#include <vector>

#include "attributes/attributes.hpp"
#include "formats/tiff/series.hpp"

namespace nxa::tiff {

/// As in ArrayInfo, for a series that has got these `attributes` from its first page.
[[nodiscard]] std::vector<std::string> unread_of(Container& container, const Series& series,
                                                 const Attributes& attributes);

}  // namespace nxa::tiff
