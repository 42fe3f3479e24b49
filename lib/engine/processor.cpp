#include "engine/processor.hpp"

#include <cstring>

#include "device/addresses.hpp"
#include "device/kernels.hpp"
#include "kernels/copy.hpp"
#include "kernels/matmul.hpp"

namespace nxa {

void Processor::copy(const ConstBlock& from, const Block& to) const {
  if (site_.is_host()) return copy_block(from, to);
  device::copy_block(site_.driver(), from, to);
}

void Processor::zero(std::byte* to, std::int64_t bytes) const {
  if (site_.is_host()) {
    std::memset(to, 0, bytes);
  } else {
    site_.driver().common_queue().zero(device::pointer_at(to), bytes);
  }
}

void Processor::add(const ConstBlock& from, const Block& to) const {
  if (site_.is_host()) return add_block(from, to);
  device::add_block(site_.driver(), from, to);
}

void Processor::pack(const ConstBlock& from, std::byte* packed) const {
  if (site_.is_host()) return pack_elements(from.data, 0, from.size(), bits_of(from.dtype), packed);
  device::pack_block(site_.driver(), from, packed);
}

void Processor::unpack(const std::byte* packed, const Block& to) const {
  if (site_.is_host()) return unpack_elements(packed, 0, to.size(), bits_of(to.dtype), to.data);
  device::unpack_block(site_.driver(), packed, {to.strides}, to);
}

void Processor::gather(const ConstBlock& from, int axis, std::int64_t first,
                       const ConstBlock& indices, const Block& to) const {
  if (site_.is_host()) return gather_block(from, axis, first, indices, to);
  device::gather_block(site_.driver(), from, axis, first, indices, to);
}

void Processor::scatter(ScatterOp op, const ConstBlock& from, int axis, std::int64_t first,
                        const ConstBlock& indices, const Block& to) const {
  if (site_.is_host()) return scatter_block(op, from, axis, first, indices, to);
  device::scatter_block(site_.driver(), op, from, axis, first, indices, to);
}

void Processor::multiply(const ConstBlock& a, const ConstBlock& b, const Block& to, bool add,
                         std::byte* scratch) const {
  if (site_.is_host()) return multiply_matrices(a, b, to, add, scratch);
  device::multiply_matrices(site_.driver(), a, b, to, add);
}

std::unique_ptr<Accumulator> Processor::accumulator(const Reduction& reduction, Dtype dtype) const {
  if (site_.is_host()) return make_accumulator(reduction, dtype);
  return device::make_accumulator(site_.driver(), reduction, dtype);
}

std::unique_ptr<Scanner> Processor::scanner(ReduceOp op, Dtype dtype) const {
  return site_.is_host() ? make_scanner(op, dtype)
                         : device::make_scanner(site_.driver(), op, dtype);
}

}  // namespace nxa
