#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "nxa/expr.hpp"
#include "nxa/options.hpp"

namespace nxa {

/// Of finite values; without any, `low` is above `high`.
struct Extremes {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();

  [[nodiscard]] bool empty() const { return low > high; }
  void merge(const Extremes& other);
};

/// A real array of shape [height, width, channels], divided evenly into a grid of cells.
class Shrunk {
 public:
  /// One pass, with memory for the cells alone. There are 1 to `height` rows, and 1 to `width`
  /// columns.
  Shrunk(const Expr& array, int rows, int columns, const Options& options);

  [[nodiscard]] int rows() const { return rows_; }
  [[nodiscard]] int columns() const { return columns_; }

  /// Of the cell's finite values; NaN if there are none.
  [[nodiscard]] double mean(int row, int column, int channel = 0) const;

  /// The share of the cell's values, in all channels, that are NaN or infinite.
  [[nodiscard]] double missing_share(int row, int column) const;

  [[nodiscard]] std::int64_t missing() const;
  [[nodiscard]] const Extremes& extremes(int column) const { return extremes_[column]; }
  [[nodiscard]] Extremes extremes() const;

 private:
  struct Cell {
    double sum = 0;  ///< Of the finite values, each times `scale_`.
    std::int64_t count = 0;
  };
  struct Part;

  [[nodiscard]] Part shrink_block(const Dims& start, const Dims& count, const double* values) const;
  void merge(const Part& part);
  [[nodiscard]] std::size_t place_of(int row, int column) const;

  Dims shape_;
  int rows_;
  int columns_;
  double scale_;  ///< A power of 2 that keeps each sum from overflowing.
  std::vector<Cell> cells_;
  std::vector<Extremes> extremes_;
};

}  // namespace nxa
