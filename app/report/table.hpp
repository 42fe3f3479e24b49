#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "app/report/terminal.hpp"

namespace nxa::app {

/// Aligned columns for standard output. All text is made printable.
///
/// Nothing is cut to fit a terminal. Long cells of the first column get a line of their own; if
/// that is not enough, each row becomes a paragraph of titles and values.
class Table {
 public:
  enum class Align { left, right };

  struct Column {
    std::string_view title;
    Align align = Align::left;
    Style style = Style::plain;
  };

  struct Row {
    std::vector<std::string> cells;  ///< Those that are missing at the end are empty.
    std::string remark;              ///< Follows the last cell, across the columns that are left.
    std::vector<std::string> notes;  ///< Lines under the row.
    std::string lead;                ///< Before the first cell, such as the branches of a tree.
    std::string margin = "  ";       ///< Before each further line.
    std::optional<Style> style;      ///< Of the first cell, in place of its column's.
  };

  /// A column whose cells are all empty is left out.
  explicit Table(std::vector<Column> columns) : columns_(std::move(columns)) {}

  void add(Row row);
  void add_row(std::vector<std::string> cells) { add({std::move(cells)}); }

  [[nodiscard]] bool empty() const { return rows_.empty(); }

  /// A table without rows prints nothing at all.
  void print() const;

  /// After a blank line.
  void print_as_paragraph() const;

 private:
  [[nodiscard]] std::vector<int> widths() const;
  [[nodiscard]] std::string head_of(const Row& row) const;
  void print_aligned(const Row& row, const std::vector<int>& widths, int room, bool titles) const;
  void print_flowed(const Row& row, int room) const;

  std::vector<Column> columns_;
  std::vector<Row> rows_;
};

}  // namespace nxa::app
