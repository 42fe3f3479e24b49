#include "engine/workspace.hpp"

#include <algorithm>

#include "kernels/copy.hpp"

namespace nxa {

Workspace::Scope::Scope(Workspace& space)
    : space_(space), slab_(space.slab_), memo_size_(space.memos_.size()), used_(space.used_) {}

Workspace::Scope::~Scope() {
  space_.slab_ = slab_;
  space_.used_ = used_;
  space_.memos_.resize(memo_size_);
}

ConstBlock Workspace::produce(const Node& node, const Box& box) {
  if (!context_.shared_nodes.contains(&node)) return node.produce(*this, box);
  for (const Memo& memo : memos_) {
    if (memo.node == &node && memo.box == box) return memo.block;
  }
  ConstBlock block = node.produce(*this, box);
  memos_.push_back({&node, box, block});
  return block;
}

void Workspace::fill(const Node& node, const Box& box, const Block& to) {
  if (context_.shared_nodes.contains(&node)) {
    copy_block(produce(node, box), to);
  } else {
    node.fill(*this, box, to);
  }
}

std::byte* Workspace::allocate(std::int64_t bytes) {
  constexpr std::int64_t least_slab = 256 << 10;
  bytes = ceil_div(bytes, cache_line) * cache_line;
  if (used_ > 0 && used_ + bytes > slabs_[slab_].size) {
    ++slab_;
    used_ = 0;
  }
  if (slab_ == slabs_.size()) slabs_.push_back({nullptr, 0});
  Slab& slab = slabs_[slab_];
  if (slab.size < bytes) {
    slab = {nullptr, 0};
    slab = {allocate_memory(std::max(bytes, least_slab)), std::max(bytes, least_slab)};
  }
  used_ += bytes;
  return slab.memory.get() + used_ - bytes;
}

Block Workspace::allocate(Dtype dtype, const Dims& shape) {
  return dense_block(allocate(product(shape) * width_of(dtype)), dtype, shape);
}

ConstBlock Workspace::densify(const ConstBlock& block) {
  if (is_dense(block)) return block;
  const Block dense = allocate(block.dtype, block.shape);
  copy_block(block, dense);
  return dense;
}

void Workspace::write_densely(const Block& to, const std::function<void(const Block&)>& write) {
  const bool direct = is_dense(to);
  const Block dense =
      direct ? dense_block(to.data, to.dtype, to.shape) : allocate(to.dtype, to.shape);
  write(dense);
  if (!direct) copy_block(dense, to);
}

}  // namespace nxa
