#include "app/report/table.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "app/report/words.hpp"
#include "base/text.hpp"

namespace nxa::app {
namespace {

/// A wider cell pushes the rest of its own row along, and leaves the other rows readable.
constexpr int widest_column = 72;
constexpr int gap = 2;
constexpr int unlimited = std::numeric_limits<int>::max();

int width_of_head(const Table::Row& row) { return columns_of(row.lead + row.cells[0]); }

void print_under(const Table::Row& row, const std::string& text, int room, Style style) {
  std::string_view indent;
  for (const std::string& line : wrapped(text, room - columns_of(row.margin) - gap)) {
    print_line(styled(row.margin, Style::faint).append(indent) + styled(line, style));
    indent = "  ";
  }
}

}  // namespace

void Table::add(Row row) {
  row.cells.resize(columns_.size());
  for (std::string& cell : row.cells) cell = printable(cell);
  for (std::string& note : row.notes) note = printable(note);
  row.remark = printable(row.remark);
  rows_.push_back(std::move(row));
}

std::vector<int> Table::widths() const {
  std::vector<int> widths(columns_.size());
  for (const Row& row : rows_) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      if (row.cells[i].empty()) continue;
      const int width = i == 0 ? width_of_head(row) : columns_of(row.cells[i]);
      widths[i] = std::max(
          {widths[i], std::min(width, widest_column), static_cast<int>(columns_[i].title.size())});
    }
  }
  return widths;
}

std::string Table::head_of(const Row& row) const {
  return styled(row.lead, Style::faint) +
         styled(row.cells[0], row.style.value_or(columns_[0].style));
}

void Table::print_aligned(const Row& row, const std::vector<int>& widths, int room,
                          bool titles) const {
  std::string line;
  int used = 0;
  const auto append = [&](const std::string& text, int at, Style style) {
    const int spaces = line.empty() ? at : std::max(at - used, gap);
    line.append(spaces, ' ').append(styled(text, style));
    used += spaces + columns_of(text);
  };
  int start = 0;  // Of the next column.
  if (widths[0] > 0) {
    line = head_of(row);
    used = width_of_head(row);
    start = widths[0] + gap;
  }
  bool head_is_in_the_way = room != unlimited && used > widths[0];
  int free = start;  // The first column after the last cell.
  for (std::size_t i = 1; i < widths.size(); ++i) {
    if (widths[i] == 0) continue;
    const int at = std::exchange(start, start + widths[i] + gap);
    if (row.cells[i].empty()) continue;
    if (std::exchange(head_is_in_the_way, false)) {
      print_line(std::exchange(line, styled(row.margin, Style::faint)));
      used = columns_of(row.margin);
    }
    const bool right = columns_[i].align == Align::right;
    append(row.cells[i], at + (right ? std::max(0, widths[i] - columns_of(row.cells[i])) : 0),
           titles ? Style::faint : columns_[i].style);
    free = start;
  }
  const bool remark_fits = std::max(free, used + gap) + columns_of(row.remark) <= room;
  if (!row.remark.empty() && remark_fits) append(row.remark, free, Style::yellow);
  print_line(line);
  if (!row.remark.empty() && !remark_fits) print_under(row, row.remark, room, Style::yellow);
}

void Table::print_flowed(const Row& row, int room) const {
  if (!row.cells[0].empty()) print_line(head_of(row));
  const std::string indent = row.cells[0].empty() ? "" : row.margin;
  std::string line;
  int used = 0;
  const auto end_line = [&] {
    if (!line.empty()) print_line(styled(indent, Style::faint) + std::exchange(line, ""));
    used = columns_of(indent);
  };
  end_line();
  for (std::size_t i = 1; i < columns_.size(); ++i) {
    if (row.cells[i].empty()) continue;
    const auto& [title, align, style] = columns_[i];
    const int width = columns_of(title) + 1 + columns_of(row.cells[i]);
    if (used + width > room) end_line();
    line += (line.empty() ? "" : "  ") + styled(title, Style::faint) + ' ' +
            styled(row.cells[i], style);
    used += width + gap;
  }
  end_line();
  if (!row.remark.empty()) print_under(row, row.remark, room, Style::yellow);
}

void Table::print() const {
  if (rows_.empty()) return;
  const int room = terminal_columns(unlimited);
  std::vector<int> widths = this->widths();
  int for_heads = room;
  for (std::size_t i = 1; i < widths.size(); ++i) for_heads -= widths[i] > 0 ? widths[i] + gap : 0;
  int least = columns_of(columns_[0].title);
  for (const Row& row : rows_) least = std::max(least, columns_of(row.margin));
  const bool aligned = for_heads >= std::min(least, widths[0]);
  if (aligned) {
    widths[0] = std::min(widths[0], for_heads);
    Row titles{.style = Style::faint};
    for (const Column& column : columns_) titles.cells.emplace_back(column.title);
    const bool only_heads = for_heads == room;
    if (!only_heads) print_aligned(titles, widths, room, /*titles=*/true);
  }
  for (const Row& row : rows_) {
    aligned ? print_aligned(row, widths, room, /*titles=*/false) : print_flowed(row, room);
    for (const std::string& note : row.notes) print_under(row, note, room, Style::faint);
  }
}

void Table::print_as_paragraph() const {
  if (!rows_.empty()) print_line();
  print();
}

}  // namespace nxa::app
