#include "measure/shrink.hpp"

#include <algorithm>
#include <cmath>

#include "engine/visit.hpp"
#include "ops/expr.hpp"

namespace nxa {
namespace {

/// An axis of `extent` indices in `cells` cells.
struct Division {
  std::int64_t extent;
  std::int64_t cells;

  [[nodiscard]] int cell_of(std::int64_t index) const {
    return static_cast<int>(__int128{index} * cells / extent);
  }
  [[nodiscard]] std::int64_t start_of(int cell) const {
    return static_cast<std::int64_t>((__int128{cell} * extent + cells - 1) / cells);
  }
  [[nodiscard]] std::int64_t size_of(int cell) const { return start_of(cell + 1) - start_of(cell); }
};

}  // namespace

/// The cells that one block touches.
struct Shrunk::Part {
  int first_row;
  int first_column;
  std::vector<Extremes> extremes;  ///< One for each column.
  std::vector<Cell> cells;
};

void Extremes::merge(const Extremes& other) {
  low = std::min(low, other.low);
  high = std::max(high, other.high);
}

Shrunk::Shrunk(const Expr& array, int rows, int columns, const Options& options)
    : shape_(array.shape()),
      rows_(rows),
      columns_(columns),
      scale_(
          std::ldexp(0.5, -std::ilogb(ceil_div(shape_[0], rows) * ceil_div(shape_[1], columns)))),
      cells_(place_of(rows, 0)),
      extremes_(columns) {
  visit_blocks(
      graph::cast(node_of(array), Dtype::float64),
      [&](const Box& box, const ConstBlock& values, const WaitForTurn& wait_for_turn) {
        const Part part =
            shrink_block(box.start, box.count, reinterpret_cast<const double*>(values.data));
        wait_for_turn();
        merge(part);
      },
      options);
}

Shrunk::Part Shrunk::shrink_block(const Dims& start, const Dims& count,
                                  const double* values) const {
  const Division down{shape_[0], rows_};
  const Division across{shape_[1], columns_};
  Part part{down.cell_of(start[0]), across.cell_of(start[1])};
  std::vector<std::int64_t> edges{0};  // Of the columns, within the block.
  for (int column = part.first_column; edges.back() < count[1]; ++column) {
    edges.push_back(std::min(across.start_of(column + 1) - start[1], count[1]));
  }
  part.extremes.resize(edges.size() - 1);
  const std::int64_t channels = count[2];
  const std::int64_t row_cells = std::ssize(part.extremes) * shape_[2];
  part.cells.resize((down.cell_of(start[0] + count[0] - 1) - part.first_row + 1) * row_cells);

  for (std::int64_t i = 0; i < count[0]; ++i, values += count[1] * channels) {
    Cell* row = &part.cells[(down.cell_of(start[0] + i) - part.first_row) * row_cells + start[2]];
    for (std::size_t column = 0; column < part.extremes.size(); ++column) {
      Extremes extremes = part.extremes[column];
      for (std::int64_t channel = 0; channel < channels; ++channel) {
        Cell cell = row[column * shape_[2] + channel];
        for (std::int64_t j = edges[column]; j < edges[column + 1]; ++j) {
          const double value = values[j * channels + channel];
          if (!std::isfinite(value)) continue;
          cell = {cell.sum + value * scale_, cell.count + 1};
          extremes.merge({value, value});
        }
        row[column * shape_[2] + channel] = cell;
      }
      part.extremes[column] = extremes;
    }
  }
  return part;
}

void Shrunk::merge(const Part& part) {
  const std::size_t row_cells = part.extremes.size() * shape_[2];
  int row = part.first_row;
  for (std::size_t from = 0; from < part.cells.size(); from += row_cells, ++row) {
    Cell* to = &cells_[place_of(row, part.first_column)];
    for (std::size_t i = 0; i < row_cells; ++i) {
      to[i].sum += part.cells[from + i].sum;
      to[i].count += part.cells[from + i].count;
    }
  }
  for (std::size_t i = 0; i < part.extremes.size(); ++i) {
    extremes_[part.first_column + i].merge(part.extremes[i]);
  }
}

std::size_t Shrunk::place_of(int row, int column) const {
  return (std::int64_t{row} * columns_ + column) * shape_[2];
}

double Shrunk::mean(int row, int column, int channel) const {
  const Cell& cell = cells_[place_of(row, column) + channel];
  return cell.sum / static_cast<double>(cell.count) / scale_;
}

double Shrunk::missing_share(int row, int column) const {
  const std::int64_t all = Division{shape_[0], rows_}.size_of(row) *
                           Division{shape_[1], columns_}.size_of(column) * shape_[2];
  std::int64_t missing = all;
  for (int channel = 0; channel < shape_[2]; ++channel) {
    missing -= cells_[place_of(row, column) + channel].count;
  }
  return static_cast<double>(missing) / static_cast<double>(all);
}

std::int64_t Shrunk::missing() const {
  std::int64_t missing = product(shape_);
  for (const Cell& cell : cells_) missing -= cell.count;
  return missing;
}

Extremes Shrunk::extremes() const {
  Extremes all;
  for (const Extremes& column : extremes_) all.merge(column);
  return all;
}

}  // namespace nxa
