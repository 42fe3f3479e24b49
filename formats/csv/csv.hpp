#pragma once

#include "formats/format/format.hpp"

namespace nxa {

/// A table of numbers as text. The name "a,b" picks the columns with these headers.
extern const Format csv_format;

}  // namespace nxa
