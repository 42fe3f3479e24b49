#pragma once

#include "formats/format/format.hpp"

namespace nxa {

/// What torch.save writes, as a zip archive or in the older form. It is only read, and its pickle
/// is never run. Keys and list indices join with '/', and plain values are attributes.
extern const Format torch_format;

}  // namespace nxa
