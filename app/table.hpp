#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "app/terminal.hpp"

namespace nxa::app {

/// Aligned columns for standard output. All text is made printable.
class Table {
 public:
  enum class Align { left, right };

  struct Column {
    std::string_view title;
    Align align = Align::left;
    Style style = Style::plain;
  };

  /// A column whose cells are all empty is left out.
  explicit Table(std::vector<Column> columns) : columns_(std::move(columns)) {}

  /// Cells that are missing at the end are empty. Each note is a line of its own under the row.
  void add_row(std::vector<std::string> cells, std::vector<std::string> notes = {});

  void print() const;

  /// After a blank line; a table without rows prints nothing at all.
  void print_as_paragraph() const;

 private:
  struct Row {
    std::vector<std::string> cells;
    std::vector<std::string> notes;
  };

  [[nodiscard]] std::vector<int> widths() const;

  std::vector<Column> columns_;
  std::vector<Row> rows_;
};

}  // namespace nxa::app
