// Finding the table in a file, from its first rows.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/format/format.hpp"

namespace nxa::csv {

struct Table {
  char separator = ',';            ///< As Scanner takes it.
  std::int64_t start = 0;          ///< The offset after the titles and headers.
  std::int64_t cells = 0;          ///< In each row.
  std::vector<std::string> names;  ///< The header's; there may be none.

  /// The cells of a row that make the array, in its order. Unless they are picked, they are all but
  /// a margin of cells that have no name and are empty in the first row.
  std::vector<std::int64_t> columns;
  bool picked = false;

  bool has_labels = false;  ///< Whether its first row has text beside the picked columns.
  bool starts_with_label = false;
  bool starts_with_column_numbers = false;
};

/// `picks` is "" for all columns, or their names with commas between. `file` is no stream.
/// Throws Error if there are no numbers, a name is not there, or the rows can be read in two ways.
[[nodiscard]] Table find_table(InputFile& file, const std::string& picks);

}  // namespace nxa::csv
