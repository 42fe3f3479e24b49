#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "device/driver.hpp"

namespace nxa::device {

/// Copies between any memory of the host and one device, beside its kernels and each other.
///
/// A GPU reaches only pinned memory at full speed, and pinning is slow. So the bytes go through a
/// few small pinned buffers that are kept, and it takes several threads to fill the bus.
class Bus {
 public:
  explicit Bus(Driver& driver);
  ~Bus();

  /// These return when the copy is done. No kernel may still be using the device's side.
  void upload(const std::byte* from, Pointer to, std::int64_t bytes, int threads);
  void download(Pointer from, std::byte* to, std::int64_t bytes, int threads);

 private:
  class Lane;
  using CopyStretch = std::function<void(Lane&, std::int64_t start, std::int64_t bytes)>;

  void share_out(std::int64_t bytes, int threads, const CopyStretch& copy);

  /// Waits for an idle one, which is idle again when the pointer goes.
  [[nodiscard]] std::shared_ptr<Lane> take_lane();

  Driver& driver_;
  std::mutex mutex_;
  std::condition_variable lane_returned_;
  std::vector<std::unique_ptr<Lane>> lanes_;
  std::vector<Lane*> idle_;
};

}  // namespace nxa::device
