#pragma once

#include "base/file.hpp"
#include "group/tabulation.hpp"

namespace nxa::csv {

/// What stands between the cells of a row in a file of this name.
[[nodiscard]] char separator_for(std::string_view name);

/// A header and the rows, in one evaluation. Throws Error for complex numbers.
void write_rows(const File& file, const Tabulation& table, const Options& options);

}  // namespace nxa::csv
