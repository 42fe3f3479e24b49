// Copies of whole arrays. The engine does the host's share, on all its threads.
#include "nxa/transfer.hpp"

#include "array/kept_view.hpp"
#include "base/fail.hpp"
#include "device/strided.hpp"
#include "engine/array_ends.hpp"
#include "engine/execute.hpp"
#include "kernels/door.hpp"

namespace nxa {
namespace {

constexpr Door::Reach anywhere = Door::Reach::any_device;

device::Region<device::Pointer> region_of(const Array& array) {
  return {device::pointer_to(array.buffer()), array.layout()};
}

/// The bytes that hold the positions of `span`.
Array bytes_of(const Array& array, Span span) {
  const std::int64_t first = span.lo * bits_of(array.dtype()) / 8;
  const Layout bytes({packed_bytes(array.dtype(), span.hi) - first}, {1}, first);
  return {Dtype::uint8, bytes, array.buffer()};
}

/// A sub-byte array that the host can address, made from the bytes of its span.
Array fetch_packed(const Array& array) {
  const Layout& layout = array.layout();
  const Array bytes = to_device(bytes_of(array, layout.span()), Device());
  const std::int64_t lead = layout.span().lo % (8 / bits_of(array.dtype()));
  const Layout shifted(layout.shape(), layout.strides(), layout.offset() - layout.span().lo + lead);
  return {array.dtype(), shifted, bytes.buffer()};
}

/// The arrays fit each other, and are claimed by `door`.
void move_elements(const Door& door, const Array& from, const Array& to) {
  const Dtype dtype = from.dtype();
  const bool from_host = from.buffer().addressable();
  const bool to_host = to.buffer().addressable();
  if (from.device() == to.device() && !from.device().is_host() && !is_sub_byte(dtype)) {
    device::Driver& driver = from.device().driver();
    device::copy_elements(driver, dtype, region_of(from), region_of(to));
    door.leave_running(driver.common_queue().fence());
  } else if (from_host && to_host) {
    execute(graph::load(std::make_shared<ArraySource>(from)), to, {});
  } else if (is_sub_byte(dtype)) {
    transfer(fetch_packed(from), to);
  } else if (from_host) {
    upload(to.device().driver(), dtype, {door.input(0), from.layout()}, region_of(to),
           with_defaults({}).threads);
  } else if (to_host) {
    download(from.device().driver(), dtype, region_of(from), {door.output(0), to.layout()},
             with_defaults({}).threads);
  } else {
    transfer(to_device(from, Device()), to);
  }
}

/// A fresh C-contiguous array on `device`.
Array dense_copy(const Array& array, Device device) {
  // Sub-byte elements are packed by the host, and cross as bytes.
  const bool by_host = is_sub_byte(array.dtype()) && !device.is_host();
  Array dense(array.dtype(), array.shape(), by_host ? Device() : device);
  transfer(array, dense);
  return by_host ? to_device(dense, device) : dense;
}

}  // namespace

void transfer(const Array& source, const Array& destination) {
  const Door door("transfer", {&source, 1}, {&destination, 1}, anywhere);
  if (source.dtype() != destination.dtype()) door.refuse(Refusal::wrong_dtype, "the dtypes differ");
  if (source.shape() != destination.shape()) {
    door.refuse(Refusal::shape_mismatch, "the shapes differ");
  }
  if (is_sub_byte(destination.dtype()) && !destination.buffer().addressable()) {
    door.refuse(Refusal::off_host, "only the host stores sub-byte elements; use to_device");
  }
  if (source.size() > 0) move_elements(door, source, destination);
}

Array copy(const Array& array) {
  const Door door("copy", {&array, 1}, {}, anywhere);
  return dense_copy(array, array.device());
}

Array to_device(const Array& array, Device device) {
  const Door door("to_device", {&array, 1}, {}, anywhere);
  const KeptView kept = keep_view(array.layout(), array.dtype());
  const Array content =
      kept.span ? bytes_of(array, *kept.span) : *array.view(kept.slice)->view(kept.permute);
  return {array.dtype(), kept.layout, dense_copy(content, device).buffer()};
}

}  // namespace nxa
