// What the handles on one piece of memory share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "array/memory.hpp"
#include "nxa/buffer.hpp"

namespace nxa {
namespace device {
class Allocation;
}

/// The end of some work that a device was given.
class Fence {
 public:
  virtual ~Fence() = default;

  /// Returns once the work is done; throws Error if it failed. Any thread may wait, and again.
  virtual void wait() = 0;
};

struct Buffer::Storage {
  [[nodiscard]] static Storage& of(const Buffer& buffer) { return *buffer.storage_; }

  /// The bytes before `buffer` in its storage.
  [[nodiscard]] static std::int64_t offset_of(const Buffer& buffer) { return buffer.offset_; }

  /// Another handle on the same bytes, which dies with `buffer`.
  [[nodiscard]] static Buffer seen_from(Device device, Buffer buffer) {
    buffer.device_ = device;
    return buffer;
  }

  /// Waits for the devices.
  ~Storage();

  void add_work(std::shared_ptr<Fence> fence);

  /// Work that failed stays, so that nobody reads what it left.
  void finish_work();

  Memory owned;
  std::byte* host = nullptr;
  std::int64_t size = 0;
  bool addressable = true;
  bool writable = true;

  std::mutex mutex;  ///< Guards all below, and every Life of this storage.
  std::int64_t shared_claims = 0;
  bool exclusive = false;
  std::vector<std::shared_ptr<Fence>> work;

  /// The memory as devices know it: its owner, or each one that has borrowed it.
  std::vector<std::pair<Device, std::shared_ptr<device::Allocation>>> allocations;
};

}  // namespace nxa
