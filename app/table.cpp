#include "app/table.hpp"

#include <algorithm>
#include <utility>

#include "array/text.hpp"

namespace nxa::app {
namespace {

/// A wider cell pushes the rest of its own row along, and leaves the other rows readable.
constexpr int widest_column = 72;
constexpr int gap = 2;

}  // namespace

void Table::add_row(std::vector<std::string> cells, std::vector<std::string> notes) {
  cells.resize(columns_.size());
  for (std::string& cell : cells) cell = printable(cell);
  rows_.push_back({std::move(cells), std::move(notes)});
}

std::vector<int> Table::widths() const {
  std::vector<int> widths(columns_.size());
  for (const Row& row : rows_) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      if (row.cells[i].empty()) continue;
      const int width = std::min(columns_of(row.cells[i]), widest_column);
      widths[i] = std::max({widths[i], width, static_cast<int>(columns_[i].title.size())});
    }
  }
  return widths;
}

void Table::print() const {
  const std::vector<int> widths = this->widths();
  const auto print_cells = [&](const std::vector<std::string>& cells, bool titles) {
    std::string line;
    int spaces = 0;  // Held back, so that no line ends with any.
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (widths[i] == 0) continue;
      const int padding = std::max(0, widths[i] - columns_of(cells[i]));
      const int before = columns_[i].align == Align::right ? padding : 0;
      spaces += before;
      if (!cells[i].empty()) {
        line.append(std::exchange(spaces, 0), ' ');
        line += styled(cells[i], titles ? Style::faint : columns_[i].style);
      }
      spaces += padding - before + gap;
    }
    print_line(line);
  };

  std::vector<std::string> titles;
  titles.reserve(columns_.size());
  for (const Column& column : columns_) titles.emplace_back(column.title);
  print_cells(titles, /*titles=*/true);
  for (const Row& row : rows_) {
    print_cells(row.cells, /*titles=*/false);
    for (const std::string& note : row.notes) print_line("  " + printable(note));
  }
}

void Table::print_as_paragraph() const {
  if (rows_.empty()) return;
  print_line();
  print();
}

}  // namespace nxa::app
