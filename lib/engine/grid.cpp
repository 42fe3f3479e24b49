#include "engine/grid.hpp"

#include <algorithm>
#include <utility>

#include "array/axes.hpp"

namespace nxa {

Grid::Grid(const Dims& shape, const Dims& cell)
    : Grid(shape, cell, Dims::filled(shape.size(), 0), all_axes(shape.size())) {}

Grid::Grid(Dims shape, Dims cell, const Dims& phase, Dims order)
    : shape_(std::move(shape)), cell_(std::move(cell)), order_(std::move(order)) {
  for (int axis = 0; axis < shape_.size(); ++axis) {
    const std::int64_t extent = cell_[axis];
    lead_.push_back(extent >= shape_[axis] ? 0 : (extent - phase[axis] % extent) % extent);
    cells_.push_back(ceil_div(shape_[axis] + lead_[axis], extent));
  }
}

std::int64_t Grid::size() const { return product(cells_); }

Box Grid::box(std::int64_t number) const {
  Box box = whole_box(shape_);
  for (int k = order_.size() - 1; k >= 0; --k) {
    const auto axis = static_cast<int>(order_[k]);
    const std::int64_t start = number % cells_[axis] * cell_[axis] - lead_[axis];
    const std::int64_t first = std::max<std::int64_t>(start, 0);
    box.set(axis, first, std::min(start + cell_[axis], shape_[axis]) - first);
    number /= cells_[axis];
  }
  return box;
}

Dims slab_chunks(const Dims& shape, std::int64_t elements) {
  Dims chunk = shape;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    chunk[axis] = std::max<std::int64_t>(std::min(shape[axis], elements), 1);
    elements /= chunk[axis];
  }
  return chunk;
}

}  // namespace nxa
