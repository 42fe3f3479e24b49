#pragma once

#include "formats/format/format.hpp"

namespace nxa {

/// Elements and nothing else, with the sub-byte ones packed. ReadOptions tell their dtype and how
/// they lie; the file must end where they do.
extern const Format raw_format;

}  // namespace nxa
