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

/// The largest chunk shape of at most `elements` (or else one) that is one run in C order.
[[nodiscard]] Dims slab_chunks(const Dims& shape, std::int64_t elements);

}  // namespace nxa
