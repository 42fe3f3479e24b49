#pragma once

#include "formats/format/format.hpp"

namespace nxa {

/// NumPy's file of one array. The numeric members of a structured array are its children, and the
/// arrays appended to the first are named "1", "2" and so on.
extern const Format npy_format;

}  // namespace nxa
