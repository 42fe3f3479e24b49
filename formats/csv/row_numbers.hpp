// The numbers by which users name a table's rows: from 0 below the header, or from -1 at the end.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "formats/csv/table.hpp"

namespace nxa::csv {

/// Where those rows start, in order. Throws Error if one is not there.
[[nodiscard]] std::vector<std::int64_t> offsets_of_rows(InputFile& file, const Table& table,
                                                        std::span<const std::int64_t> numbers);

/// For an error: how to leave out the row in which `offset` lies.
[[nodiscard]] Message how_to_skip(InputFile& file, const Table& table, std::int64_t offset);

}  // namespace nxa::csv
