// A table's columns are widened to 64 bits and stacked, so that the engine makes its rows as one
// array.
#include "formats/csv/rows.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "array/dtype.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "engine/execute.hpp"
#include "kernels/number_text.hpp"
#include "nxa/ops.hpp"
#include "ops/expr.hpp"
#include "team/team.hpp"

namespace nxa::csv {
namespace {

/// Stands for a missing value. It is a NaN, and no integer of fewer than 64 bits.
constexpr std::uint64_t missing_bits = 0x7ffa'9c3e'51d7'08b3;

/// A thread that has this much text waits for its turn.
constexpr std::size_t most_held_row_bytes = 2 << 20;

Dtype wide_dtype_of(const Tabulation::Column& column) {
  const Dtype dtype = column.values.dtype();
  if (kind_of(dtype) == Kind::complex) {
    fail("'{}' is {}, and a table holds real numbers; take real, imag or abs", column.title, dtype);
  }
  if (column.time_units || kind_of(dtype) == Kind::floating) return Dtype::float64;
  return dtype == Dtype::uint64 ? dtype : Dtype::int64;
}

Expr bits_of_column(const Tabulation::Column& column) {
  const Expr bits = bitcast(cast(column.values, wide_dtype_of(column)), Dtype::uint64);
  return column.missing ? where(*column.missing, missing_bits, bits) : bits;
}

/// Names and text come from files, and a spreadsheet would run one that starts like a formula.
std::string text_cell(std::string_view name, char separator) {
  std::string text = printable(name);
  const std::size_t first = text.find_first_not_of(' ');
  if (first != text.npos && text.find_first_of("=+-@") == first) text.insert(0, "'");
  if (text.find_first_of({separator, '"', ';', '#'}) == text.npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

/// Writes the cells of one column.
class CellText {
 public:
  CellText(const Tabulation::Column& column, char separator)
      : column_(column),
        separator_(separator),
        is_narrow_(kind_of(column.values.dtype()) == Kind::floating &&
                   column.values.dtype() != Dtype::float64),
        number_(is_narrow_ ? Dtype::float32 : wide_dtype_of(column), NumberStyle::csv) {}

  /// Most coordinates stay the same from row to row.
  const std::string& operator()(std::uint64_t bits) {
    if (bits != bits_) {
      text_.clear();
      append(bits);
      bits_ = bits;
    }
    return text_;
  }

 private:
  void append(std::uint64_t bits) {
    const auto real = std::bit_cast<double>(bits);
    const auto instant =
        column_.time_units ? date_time_of(real, *column_.time_units) : std::nullopt;
    if (column_.lexicon) {
      text_ = text_cell(column_.lexicon->at(std::int64_t(bits)), separator_);
    } else if (instant) {
      text_ = iso_text(*instant, column_.has_time_of_day);
    } else if (column_.missing && bits == missing_bits) {
      text_ = "nan";
    } else if (is_narrow_) {
      const auto narrow = static_cast<float>(real);
      number_.append(reinterpret_cast<const std::byte*>(&narrow), text_);
    } else {
      number_.append(reinterpret_cast<const std::byte*>(&bits), text_);
    }
  }

  const Tabulation::Column& column_;
  char separator_;
  bool is_narrow_;
  NumberText number_;
  std::optional<std::uint64_t> bits_;
  std::string text_;
};

class RowSink final : public Sink {
 public:
  RowSink(const File& file, const Tabulation& table)
      : Sink({.sequential = true}),
        file_(file),
        table_(table),
        separator_(separator_for(file.name())) {}

  void write(const Box& box, const Block& values, const WaitForTurn& wait_for_turn) override {
    thread_local std::string text;
    text.clear();
    std::vector<CellText> cells;
    cells.reserve(table_.columns.size());
    for (const Tabulation::Column& each : table_.columns) cells.emplace_back(each, separator_);
    std::size_t column = box.start.back();
    for (std::int64_t i = 0, count = values.size(); i < count; ++i) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, values.data + i * sizeof bits, sizeof bits);
      text += cells[column](bits);
      if (++column == cells.size()) column = 0;
      text += column == 0 ? '\n' : separator_;
      if (text.size() >= most_held_row_bytes || i + 1 == count) {
        wait_for_turn();
        file_.write(std::as_bytes(std::span(text)));
        text.clear();
      }
    }
  }

 private:
  const File& file_;
  const Tabulation& table_;
  char separator_;
};

}  // namespace

char separator_for(std::string_view name) {
  return lower_case(name).ends_with(".tsv") ? '\t' : ',';
}

void write_rows(const File& file, const Tabulation& table, const Options& options) {
  const char separator = separator_for(file.name());
  std::string header;
  std::vector<Expr> columns;
  for (const Tabulation::Column& column : table.columns) {
    header += text_cell(column.title, separator) + separator;
    columns.push_back(bits_of_column(column));
  }
  header.back() = '\n';
  const Expr cells = stack(columns, -1);
  file.write(std::as_bytes(std::span(header)));
  RowSink sink(file, table);
  // The number of a string means another in each process.
  const bool has_text =
      std::ranges::any_of(table.columns, [](const auto& each) { return each.lexicon != nullptr; });
  execute(node_of(cells), sink, has_text ? without_team(options) : options);
}

}  // namespace nxa::csv
