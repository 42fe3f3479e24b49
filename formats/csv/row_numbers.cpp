#include "formats/csv/row_numbers.hpp"

#include <algorithm>
#include <set>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace nxa::csv {
namespace {

/// Visits each row's number and offset, and returns their count.
template <class Visit>
std::int64_t number_rows(InputFile& file, const Table& table, Visit visit) {
  std::int64_t number = 0;
  all_rows(file, table, [&](Scanner& row) {
    visit(number++, row.offset());
    row.skip_row();
    return true;
  });
  return number;
}

}  // namespace

std::vector<std::int64_t> offsets_of_rows(InputFile& file, const Table& table,
                                          std::span<const std::int64_t> numbers) {
  if (numbers.empty()) return {};
  const std::int64_t rows = number_rows(file, table, [](std::int64_t, std::int64_t) {});
  std::set<std::int64_t> wanted;
  for (const std::int64_t number : numbers) {
    if (number < -rows || number >= rows) {
      fail("{}: it has {}, so {} takes {} to {}, not {}", file.name(), counted(rows, "row"),
           Setting::skip_rows, -rows, rows - 1, number);
    }
    wanted.insert(number < 0 ? number + rows : number);
  }
  std::vector<std::int64_t> offsets;
  number_rows(file, table, [&](std::int64_t number, std::int64_t offset) {
    if (wanted.contains(number)) offsets.push_back(offset);
  });
  return offsets;
}

Message how_to_skip(InputFile& file, const Table& table, std::int64_t offset) {
  std::int64_t found = 0;
  const std::int64_t rows = number_rows(file, table, [&](std::int64_t number, std::int64_t start) {
    if (start <= offset) found = number;
  });
  // A footer keeps its number from the end when the table grows.
  const bool is_footer = found > 0 && rows - found <= found;
  return compose("leave it out with {}={}", Setting::skip_rows, is_footer ? found - rows : found);
}

}  // namespace nxa::csv
