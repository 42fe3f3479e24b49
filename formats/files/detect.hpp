#pragma once

#include "formats/format/format.hpp"
#include "formats/storage/input_file.hpp"

namespace nxa {

/// By the content, else the suffix; failing both, text with digits is CSV unless it `may_be_raw`.
/// Otherwise throws Error, which says what the file is if it is of a well-known kind. Consumes
/// nothing.
[[nodiscard]] const Format& detect_format(InputFile& file, bool may_be_raw = false);

}  // namespace nxa
