#pragma once

#include "formats/format/format.hpp"

namespace nxa {

/// Nested lists on one line. Only written.
extern const Format json_format;

}  // namespace nxa
