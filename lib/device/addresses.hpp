// Addresses for the memory of devices, so that a Block can describe it as it does the host's.
//
// They are set aside in this process with nothing behind them: arithmetic on them is ordinary, and
// if the host touched one by mistake it would fault rather than see wrong values. Thread-safe.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "device/driver.hpp"
#include "kernels/block.hpp"
#include "nxa/buffer.hpp"
#include "nxa/layout.hpp"

namespace nxa::device {

/// Fresh memory with any content. Freeing it waits for the driver's common queue.
[[nodiscard]] std::shared_ptr<std::byte> allocate_addressed(Driver& driver, std::int64_t bytes);

/// The start of a buffer on a device, which the caller has claimed. Giving up the addresses waits
/// for the driver's common queue.
[[nodiscard]] std::shared_ptr<std::byte> addresses_of(const Buffer& buffer);

/// The host, for any address that these did not give.
[[nodiscard]] Device owner_of(const std::byte* address);

/// `address` is a device's.
[[nodiscard]] Pointer pointer_at(const std::byte* address);

/// The layout of a block's elements, counted from the lowest of them.
[[nodiscard]] Layout layout_of(const ConstBlock& block);

/// Memory that grows to the largest size asked for, and then loses its content.
class Reserve {
 public:
  explicit Reserve(Driver& driver) : driver_(driver) {}

  std::byte* take(std::int64_t bytes);

 private:
  Driver& driver_;
  std::shared_ptr<std::byte> memory_;
  std::int64_t size_ = -1;
};

}  // namespace nxa::device
