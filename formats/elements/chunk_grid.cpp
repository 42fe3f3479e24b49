#include "formats/elements/chunk_grid.hpp"

#include <algorithm>
#include <utility>

#include "array/axes.hpp"

namespace nxa {
namespace {

// h5py's default chunk cache holds no larger chunk.
constexpr std::int64_t automatic_chunk_bytes = 1 << 20;

// Long rows copy and compress better, so the last axis is left this much longer than the others.
constexpr std::int64_t last_axis_favour = 4;

/// Shortens the longest axis with `halve(axis, extent)` until at most `most` elements are left.
template <class Halve>
Dims shrunk(Dims chunk, std::int64_t most, Halve halve) {
  for (std::int64_t& extent : chunk) extent = std::max<std::int64_t>(extent, 1);
  const int last = chunk.size() - 1;
  while (product(chunk) > most) {
    auto axis = int(std::max_element(chunk.begin(), chunk.begin() + last) - chunk.begin());
    if (chunk[axis] == 1 || chunk[last] > chunk[axis] * last_axis_favour) axis = last;
    chunk[axis] = halve(axis, chunk[axis]);
  }
  return chunk;
}

}  // namespace

ChunkGrid::ChunkGrid(Dims shape, Dims chunk) : shape_(std::move(shape)), chunk_(std::move(chunk)) {
  for (int axis = 0; axis < shape_.size(); ++axis) {
    useful_chunk_.push_back(std::clamp<std::int64_t>(shape_[axis], 1, chunk_[axis]));
  }
  grid_strides_ = c_strides(chunk_counts(shape_, chunk_));
}

std::int64_t ChunkGrid::number(const Dims& index) const { return dot(index, grid_strides_); }

Box ChunkGrid::box(const Dims& index) const {
  Box box = whole_box(chunk_);
  for (int axis = 0; axis < shape_.size(); ++axis) {
    const std::int64_t first = index[axis] * chunk_[axis];
    box.set(axis, first, std::min(chunk_[axis], shape_[axis] - first));
  }
  return box;
}

void ChunkGrid::for_each_piece(const Box& box,
                               const std::function<void(const ChunkPiece&)>& visit) const {
  ChunkPiece piece{box.start, box, box.start};
  const auto enter = [&](int axis, std::int64_t passed) {
    const std::int64_t index = box.start[axis] + passed * box.step[axis];
    const std::int64_t first = index % chunk_[axis];
    const std::int64_t fitting = ceil_div(chunk_[axis] - first, box.step[axis]);
    piece.chunk[axis] = index / chunk_[axis];
    piece.within.set(axis, first, std::min(fitting, box.count[axis] - passed), box.step[axis]);
    piece.in_box[axis] = passed;
  };
  const auto advance = [&] {
    for (int axis = box.rank() - 1; axis >= 0; --axis) {
      const std::int64_t passed = piece.in_box[axis] + piece.within.count[axis];
      const bool more = passed < box.count[axis];
      enter(axis, more ? passed : 0);
      if (more) return true;
    }
    return false;
  };

  for (int axis = 0; axis < box.rank(); ++axis) enter(axis, 0);
  do {
    visit(piece);
  } while (advance());
}

Dims chunk_counts(const Dims& shape, const Dims& chunk) {
  Dims counts;
  for (int axis = 0; axis < shape.size(); ++axis) {
    counts.push_back(ceil_div(shape[axis], chunk[axis]));
  }
  return counts;
}

Dims automatic_chunks(const Dims& shape, std::int64_t element_bytes,
                      const std::optional<Dims>& input_chunks) {
  const std::int64_t most = std::max<std::int64_t>(automatic_chunk_bytes / element_bytes, 1);
  const bool follows = input_chunks && input_chunks->size() == shape.size();
  const Dims large = follows ? ChunkGrid(shape, *input_chunks).useful_chunk() : Dims();
  if (product(large) > most) {
    Dims part = shrunk(large, most, [&](int axis, std::int64_t extent) {
      const std::int64_t half = ceil_div(extent, 2);
      return large[axis] == shape[axis] ? half : largest_divisor(large[axis], half);
    });
    if (8 * product(part) >= most) return part;
  }
  return shrunk(shape, most, [](int, std::int64_t extent) { return ceil_div(extent, 2); });
}

}  // namespace nxa
