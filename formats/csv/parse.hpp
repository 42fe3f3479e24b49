// Turning a table's rows into elements.
#pragma once

#include <cstdint>

#include "base/file.hpp"
#include "formats/csv/table.hpp"

namespace nxa::csv {

struct Numbers {
  Dtype dtype{};
  Dims shape;  ///< One column has rank 1.
};

/// Parses the table on all threads, and writes its elements to `to`, unless that is null, as a
/// dense Block. Without a dtype in `options` they are int64 if every cell is an integer, else
/// float64. Throws Error, with the line and column, for the first cell or row that is wrong.
[[nodiscard]] Numbers parse_table(InputFile& file, Table table, const ReadOptions& options,
                                  const File* to);

}  // namespace nxa::csv
