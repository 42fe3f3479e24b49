// The numbers by which users name a table's rows: from 0 below the header, or from -1 at the end.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "formats/csv/records.hpp"
#include "formats/csv/table.hpp"

namespace nxa::csv {

/// Whether `take` gives true for every row. It gets a scanner, which it brings to the row's end.
template <class Take>
bool all_rows(InputFile& file, const Table& table, Take take) {
  constexpr std::int64_t bytes_at_once = 256 << 10;
  std::string text;
  for (std::int64_t offset = table.start; offset < file.size(); offset += std::ssize(text)) {
    read_rows(file, table.separator, offset, bytes_at_once, text);
    for (Scanner scanner(text, table.separator, offset); scanner.next_row();) {
      if (!take(scanner)) return false;
    }
  }
  return true;
}

/// Where those rows start, in order. Throws Error if one is not there.
[[nodiscard]] std::vector<std::int64_t> offsets_of_rows(InputFile& file, const Table& table,
                                                        std::span<const std::int64_t> numbers);

/// For an error: how to leave out the row in which `offset` lies.
[[nodiscard]] Message how_to_skip(InputFile& file, const Table& table, std::int64_t offset);

}  // namespace nxa::csv
