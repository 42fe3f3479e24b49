#include "kernels/block.hpp"

namespace nxa {

bool is_dense(const ConstBlock& block) {
  std::int64_t run = 1;
  for (int axis = block.rank() - 1; axis >= 0; --axis) {
    if (block.shape[axis] > 1 && block.strides[axis] != run) return false;
    run *= block.shape[axis];
  }
  return true;
}

}  // namespace nxa
