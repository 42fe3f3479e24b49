#include "app/report/grid.hpp"

#include <algorithm>
#include <utility>

#include "app/report/terminal.hpp"
#include "array/axes.hpp"

namespace nxa::app {
namespace {

constexpr int numpy_line_width = 75;
constexpr std::size_t most_held = 10'000;
constexpr std::string_view ellipsis = "...";

}  // namespace

Grid::Grid(Dims shape, const Dims& elided_axes)
    : shape_(std::move(shape)),
      elided_axes_(elided_axes),
      index_(Dims::filled(shape_.size(), 0)),
      line_width_(terminal_columns(numpy_line_width)),
      line_(shape_.size(), '[') {
  for (const std::int64_t axis : elided_axes) shape_[axis] = 2 * edge;
}

void Grid::add(std::string_view element) {
  element_width_ = std::max(element_width_, element.size());
  if (!holding_) return place(element);
  held_.emplace_back(element);
  if (held_.size() == most_held) print_held();
}

void Grid::finish() {
  if (holding_) print_held();
  print_line(product(shape_) == 0 ? "[]" : line_.append(shape_.size(), ']'));
}

bool Grid::fits_one_line() const {
  std::size_t width = elided_axes_.empty() ? 0 : ellipsis.size() + 2;
  for (const std::string& element : held_) width += element.size() + 2;
  return shape_.size() == 1 && width <= line_width_;
}

void Grid::print_held() {
  padded_ = !fits_one_line();
  for (const std::string& element : held_) place(element);
  held_.clear();
  holding_ = false;
}

void Grid::place(std::string_view element) {
  const int rank = shape_.size();
  const std::size_t width = padded_ ? element_width_ : element.size();
  int axis = rank - 1;  // The outermost one whose index has just changed.
  while (axis >= 0 && index_[axis] == 0) --axis;
  if (axis >= 0) {
    line_.append(rank - 1 - axis, ']');
    if (index_[axis] == edge && std::ranges::count(elided_axes_, axis) > 0) {
      separate(axis, ellipsis.size());
      line_ += ellipsis;
    }
    separate(axis, width);
    line_.append(rank - 1 - axis, '[');
  }
  line_.append(width - element.size(), ' ').append(element);
  next_index(index_, shape_);
}

/// Goes from one item of `axis` to the next. A row leaves room for all the closing brackets.
void Grid::separate(int axis, std::size_t next_width) {
  const int rank = shape_.size();
  line_ += ',';
  if (axis == rank - 1 && line_.size() + 1 + next_width + rank <= line_width_) {
    line_ += ' ';
    return;
  }
  print(line_.append(std::max(1, rank - 1 - axis), '\n'));
  line_.assign(axis + 1, ' ');
}

}  // namespace nxa::app
