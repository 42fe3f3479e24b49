#include "nxa/access.hpp"

#include <algorithm>
#include <cstring>

#include "base/fail.hpp"
#include "kernels/cast.hpp"
#include "kernels/copy.hpp"
#include "kernels/door.hpp"

namespace nxa::detail {
namespace {

/// Room for one element of any dtype, as it lies in a Block.
struct alignas(8) Cell {
  std::byte bytes[16];
};

/// Gives one element as another dtype, or throws.
Cell converted(const Door& door, std::string_view operation, const void* value, Dtype from,
               Dtype to) {
  if (kind_of(to) < kind_of(from)) {
    door.refuse(Refusal::wrong_dtype, fmt::format("{} becomes {} only by a cast", from, to));
  }
  Cell cell{};
  if (CastKernel(from, to, Overflow::error)(static_cast<const std::byte*>(value), cell.bytes, 1)) {
    fail("{}: the {} value is outside the range of {}", operation, from, to);
  }
  return cell;
}

}  // namespace

void get(const Array& array, const Dims& index, Dtype type, void* value) {
  const Door door("get", {&array, 1});
  const std::int64_t position = array.layout().position(index);
  const Dtype dtype = array.dtype();
  Cell cell{};
  if (is_sub_byte(dtype)) {
    unpack_elements(door.input(0), position, 1, bits_of(dtype), cell.bytes);
  } else {
    std::memcpy(cell.bytes, door.input(0) + position * width_of(dtype), width_of(dtype));
  }
  if (dtype == Dtype::boolean) cell.bytes[0] = std::min(cell.bytes[0], std::byte{1});
  std::memcpy(value, converted(door, "get", cell.bytes, dtype, type).bytes, width_of(type));
}

void set(const Array& array, const Dims& index, Dtype type, const void* value) {
  const Door door("set", {}, {&array, 1});
  const std::int64_t position = array.layout().position(index);
  const Dtype dtype = array.dtype();
  const Cell cell = converted(door, "set", value, type, dtype);
  if (is_sub_byte(dtype)) {
    pack_elements(cell.bytes, position, 1, bits_of(dtype), door.output(0));
  } else {
    std::memcpy(door.output(0) + position * width_of(dtype), cell.bytes, width_of(dtype));
  }
}

Array array_over(const Buffer& memory, Dtype dtype, const Dims& shape) {
  const Layout layout(shape);
  if (const std::int64_t count = memory.size() / width_of(dtype); count != layout.size()) {
    throw Refused(Refusal::shape_mismatch, fmt::format("{} {} needs {} values, but got {}", dtype,
                                                       shape, layout.size(), count));
  }
  return {dtype, layout, memory};
}

std::pair<Claim, void*> claim_span(const Array& array, Dtype type, bool writable) {
  const std::span one(&array, 1);
  const Door door = writable ? Door("span", {}, one) : Door("span", one);
  if (type != array.dtype()) {
    door.refuse(Refusal::wrong_dtype,
                fmt::format("the elements are {}, not {}", array.dtype(), type));
  }
  if (!array.layout().contiguous()) {
    fail("span: shape {} with strides {} is not contiguous; copy the array first", array.shape(),
         array.layout().strides());
  }
  const std::byte* first = door.input(0) + array.layout().offset() * width_of(type);
  return {Claim(array.buffer()), array.size() == 0 ? nullptr : const_cast<std::byte*>(first)};
}

}  // namespace nxa::detail
