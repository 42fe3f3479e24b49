// A table with columns of text is no array, but each of its other columns is one.
#pragma once

#include <optional>

#include "formats/format/format.hpp"

namespace nxa::csv {

/// The columns, by their headers, from one pass that only tells numbers from text. Nothing unless
/// the rows are of one width, the first has text, and some column has none. `file` is no stream.
[[nodiscard]] std::optional<Contents> list_columns(InputFile& file, const ReadOptions& options);

}  // namespace nxa::csv
