// Buffers whose memory a device owns or has borrowed.
#include <utility>

#include "array/dtype.hpp"
#include "device/driver.hpp"
#include "kernels/door.hpp"
#include "nxa/transfer.hpp"

namespace nxa {
namespace {

using Storage = Buffer::Storage;

/// The caller holds the storage's mutex.
device::Allocation* allocation_on(Device device, const Storage& storage) {
  for (const auto& [owner, allocation] : storage.allocations) {
    if (owner == device) return allocation.get();
  }
  return nullptr;
}

bool lend(Storage& storage, Device device) {
  const std::scoped_lock lock(storage.mutex);
  if (allocation_on(device, storage) != nullptr) return true;
  device::Driver& driver = device.driver();
  auto allocation = storage.size == 0
                        ? driver.allocate(0)
                        : driver.map(std::span(storage.host, storage.size), storage.writable);
  if (!allocation) return false;
  storage.allocations.emplace_back(device, std::move(allocation));
  return true;
}

}  // namespace

device::Pointer device::pointer_to(const Buffer& buffer) {
  Storage& storage = Storage::of(buffer);
  const std::scoped_lock lock(storage.mutex);
  Allocation* allocation = allocation_on(buffer.device(), storage);
  return {allocation, allocation->lead + Storage::offset_of(buffer)};
}

Buffer Buffer::allocate(std::int64_t bytes, Device device) {
  if (device.is_host()) return allocate(bytes);
  auto storage = std::make_shared<Storage>();
  storage->size = bytes;
  storage->addressable = false;
  storage->allocations.emplace_back(device, device.driver().allocate(bytes));
  Buffer buffer(storage, device);
  if (bytes > 0) {
    device::Queue& queue = device.driver().common_queue();
    queue.zero(device::pointer_to(buffer), bytes);
    storage->add_work(queue.fence());
  }
  return buffer;
}

Array::Array(Dtype dtype, const Dims& shape, Device device)
    : dtype_(dtype),
      layout_(shape),
      buffer_(Buffer::allocate(packed_bytes(dtype, size()), device)) {}

std::optional<Array> borrow(const Array& array, Device device) {
  const Door door("borrow", {&array, 1}, {}, Door::Reach::any_device);
  const Buffer& buffer = array.buffer();
  if (device == buffer.device()) return array;
  if (!buffer.addressable()) return std::nullopt;
  if (!device.is_host() && !lend(Storage::of(buffer), device)) return std::nullopt;
  return Array(array.dtype(), array.layout(), Storage::seen_from(device, buffer));
}

}  // namespace nxa
