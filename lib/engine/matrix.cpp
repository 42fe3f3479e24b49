#include "engine/matrix.hpp"

#include <optional>

namespace nxa {
namespace {

/// The stride of one axis that walks all of `axes` in C order.
std::optional<std::int64_t> joint_stride(const ConstBlock& block, const Dims& axes) {
  std::int64_t stride = 1;
  std::int64_t inner = 1;
  for (int k = axes.size() - 1; k >= 0; --k) {
    const std::int64_t axis = axes[k];
    if (block.shape[axis] == 1) continue;
    if (inner == 1) stride = block.strides[axis];
    if (block.strides[axis] != stride * inner) return std::nullopt;
    inner *= block.shape[axis];
  }
  return stride;
}

template <class Byte>
std::optional<BasicBlock<Byte>> as_matrix(const BasicBlock<Byte>& block, const Dims& axes) {
  const Dims others = other_axes(block.rank(), axes);
  const std::optional<std::int64_t> down = joint_stride(block, others);
  const std::optional<std::int64_t> across = joint_stride(block, axes);
  if (!down || !across) return std::nullopt;
  const Dims shape{product(pick(block.shape, others)), product(pick(block.shape, axes))};
  return BasicBlock<Byte>{block.data, block.dtype, shape, {*down, *across}};
}

/// New memory for the block's elements, and the same as a matrix of contiguous rows.
std::pair<Block, Block> room_for_rows(Workspace& space, const ConstBlock& like, const Dims& axes) {
  Dims order = other_axes(like.rank(), axes);
  for (const std::int64_t axis : axes) order.push_back(axis);
  const std::int64_t length = product(pick(like.shape, axes));
  const Block rows = space.allocate(like.dtype, {like.size() / length, length});
  return {{rows.data, like.dtype, like.shape, dense_strides(like.shape, order)}, rows};
}

}  // namespace

ConstBlock rows_along(Workspace& space, const ConstBlock& block, const Dims& axes) {
  if (const auto matrix = as_matrix(block, axes)) return *matrix;
  const auto [copy, rows] = room_for_rows(space, block, axes);
  copy_block(block, copy);
  return rows;
}

void write_rows_along(Workspace& space, const Block& to, const Dims& axes,
                      const std::function<void(const Block&)>& write) {
  if (const auto matrix = as_matrix(to, axes)) return write(*matrix);
  const auto [copy, rows] = room_for_rows(space, to, axes);
  write(rows);
  copy_block(copy, to);
}

}  // namespace nxa
