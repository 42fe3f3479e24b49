#include "formats/csv/columns.hpp"

#include <algorithm>
#include <charconv>
#include <set>

#include "base/names.hpp"
#include "formats/csv/cell.hpp"
#include "formats/csv/records.hpp"
#include "formats/csv/row_numbers.hpp"
#include "formats/csv/table.hpp"
#include "formats/format/name_list.hpp"

namespace nxa::csv {
namespace {

/// A column is of the last kind that any of its cells has.
enum class CellKind : std::uint8_t { integer, real, text };

template <class Number>
bool spells(std::string_view cell) {
  Number number{};
  const auto [stop, error] = std::from_chars(cell.data(), cell.data() + cell.size(), number);
  return stop == cell.data() + cell.size() && error == std::errc();
}

CellKind kind_of_cell(std::string_view cell) {
  if (spells<std::int64_t>(cell)) return CellKind::integer;
  if (spells<double>(cell) || is_missing(cell)) return CellKind::real;
  if (!is_number(cell)) return CellKind::text;
  std::string digits(cell);
  if (const char mark = thousands_mark(cell); mark != 0 && !ungroup(cell, mark, digits)) {
    return CellKind::text;
  }
  std::string plain;
  respell(digits, plain);
  return spells<std::int64_t>(plain) ? CellKind::integer : CellKind::real;
}

struct Survey {
  std::vector<CellKind> kinds;
  std::int64_t rows = 0;

  [[nodiscard]] std::int64_t texts() const { return std::ranges::count(kinds, CellKind::text); }

  /// Returns whether it is as wide as the table.
  bool add_row(Scanner& row) {
    ++rows;
    for (CellKind& kind : kinds) {
      if (!row.has_cell()) return false;
      const std::string_view cell = row.next_cell();
      if (kind != CellKind::text) kind = std::max(kind, kind_of_cell(cell));
    }
    return !row.has_cell() && !row.open_quote();
  }
};

std::optional<Survey> survey_of(InputFile& file, const Table& table, const ReadOptions& options) {
  const std::vector<std::int64_t> skipped = offsets_of_rows(file, table, options.skip_rows);
  Survey survey{std::vector(table.cells, CellKind::integer)};
  const auto add_row = [&](Scanner& row) {
    if (!std::ranges::binary_search(skipped, row.offset())) {
      return survey.add_row(row) && (survey.rows > 1 || survey.texts() > 0);
    }
    row.skip_row();
    return true;
  };
  if (!all_rows(file, table, add_row)) return std::nullopt;
  return survey;
}

}  // namespace

std::optional<Contents> list_columns(InputFile& file, const ReadOptions& options) {
  const Table table = find_table(file, "");
  if (std::ssize(table.names) != table.cells) return std::nullopt;
  const std::optional<Survey> survey = survey_of(file, table, options);
  if (!survey || survey->rows == 0) return std::nullopt;

  Contents contents;
  std::set<std::string> listed{""};
  for (std::size_t column = 0; column < table.names.size(); ++column) {
    const std::string name = clean_name(table.names[column]);
    const CellKind kind = survey->kinds[column];
    if (!listed.insert(name).second) continue;
    if (kind == CellKind::text) {
      contents.unsupported.push_back({name, "a column with text"});
      continue;
    }
    const Dtype own = kind == CellKind::integer ? Dtype::int64 : Dtype::float64;
    contents.arrays.push_back({.name = name,
                               .dtype = options.dtype.value_or(own),
                               .layout = Layout(Dims{survey->rows}),
                               .stored_bytes = file.size() / table.cells});
  }
  if (contents.arrays.empty()) return std::nullopt;
  complete_listing(contents, "", {});
  return contents;
}

}  // namespace nxa::csv
