#pragma once

#include <cstdint>

#include "engine/box.hpp"

namespace nxa {

/// A shape cut into numbered cells.
class Grid {
 public:
  /// Cells of shape `cell` from index 0, numbered in C order.
  Grid(const Dims& shape, const Dims& cell);

  /// Along each axis there is a cut at `phase`. Cells are numbered as if the axes stood in `order`.
  Grid(Dims shape, Dims cell, const Dims& phase, Dims order);

  [[nodiscard]] std::int64_t size() const;

  /// The number of cells along each axis.
  [[nodiscard]] const Dims& cells() const { return cells_; }

  [[nodiscard]] Box box(std::int64_t number) const;

 private:
  Dims shape_;
  Dims cell_;
  Dims order_;
  Dims lead_;  // How far the first cell starts before index 0.
  Dims cells_;
};

}  // namespace nxa
