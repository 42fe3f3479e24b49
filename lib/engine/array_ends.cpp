#include "engine/array_ends.hpp"

#include <array>
#include <cstring>
#include <unordered_set>
#include <utility>

#include "array/coalesce.hpp"
#include "kernels/copy.hpp"

namespace nxa {

ArraySource::ArraySource(const Array& array)
    : FlatSource({.name = "an array",
                  .dtype = array.dtype(),
                  .layout = array.layout(),
                  .in_memory = !is_sub_byte(array.dtype())}),
      array_(array) {}

const std::byte* ArraySource::memory() const {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the claim is held elsewhere.
  return reinterpret_cast<const std::byte*>(array_.buffer().address());
}

void ArraySource::read_run(std::int64_t position, std::int64_t count, std::byte* to) {
  const Dtype dtype = array_.dtype();
  if (is_sub_byte(dtype)) {
    unpack_elements(memory(), position, count, bits_of(dtype), to);
  } else {
    std::memcpy(to, memory() + position * width_of(dtype), count * width_of(dtype));
  }
}

ArraySink::ArraySink(const Array& array, std::byte* buffer)
    : Sink({.in_memory = true}), dtype_(array.dtype()), layout_(array.layout()), buffer_(buffer) {}

std::optional<Block> ArraySink::place_of(const Box& box) {
  if (is_sub_byte(dtype_)) return std::nullopt;
  return block_at(buffer_, dtype_, layout_of_box(layout_, box));
}

void ArraySink::write(const Box& box, const Block& values, const WaitForTurn& /*wait_for_turn*/) {
  if (const std::optional<Block> place = place_of(box)) {
    copy_block(values, *place);
    return;
  }
  const Layout part = layout_of_box(layout_, box);
  Dims runs = part.shape();
  std::array strides{part.strides()};
  coalesce(runs, strides);
  const std::int64_t length = strides[0].back() == 1 ? std::exchange(runs.back(), 1) : 1;
  const std::byte* next = values.data;
  for_each_index(runs, [&](const Dims& index) {
    pack_elements(next, part.offset() + dot(index, strides[0]), length, bits_of(dtype_), buffer_);
    next += length;
  });
}

std::vector<Array> arrays_read_by(std::span<const NodePtr> nodes) {
  std::vector<Array> arrays;
  std::unordered_set<const Source*> seen;
  for (const NodePtr& node : nodes) {
    const auto* held = dynamic_cast<const ArraySource*>(node->source().get());
    if (held != nullptr && seen.insert(held).second) arrays.push_back(held->array());
  }
  return arrays;
}

}  // namespace nxa
