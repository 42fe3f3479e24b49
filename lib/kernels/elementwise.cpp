#include "kernels/elementwise.hpp"

#include "array/dtype.hpp"
#include "kernels/elementwise_families.hpp"

namespace nxa {

MapKernel find_map_kernel(MapOp op, Dtype dtype) {
  for (const auto find :
       {find_arithmetic_kernel, find_transcendental_kernel, find_complex_kernel}) {
    if (const MapKernel kernel = find(op, dtype)) return kernel;
  }
  return nullptr;
}

Dtype map_result_dtype(MapOp op, Dtype dtype) {
  switch (op) {
    case MapOp::abs:
    case MapOp::angle: return part_of(dtype);
    case MapOp::isnan:
    case MapOp::isinf:
    case MapOp::isfinite:
    case MapOp::equal:
    case MapOp::not_equal:
    case MapOp::less:
    case MapOp::less_equal: return Dtype::boolean;
    default: return dtype;
  }
}

}  // namespace nxa
