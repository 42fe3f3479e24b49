#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "device/driver.hpp"

namespace nxa::device {

/// A device's working memory, kept from one evaluation for the next: to allocate and free it stalls
/// the whole device. A large piece takes the place of others, so that they do not pile up.
class SpareMemory {
 public:
  explicit SpareMemory(Driver& driver) : driver_(driver) {}

  /// At least `bytes`, with any content. All work on it must be done before the pointer goes.
  [[nodiscard]] std::shared_ptr<Allocation> take(std::int64_t bytes);

  /// Gives the device at least `bytes` back, or all that there is.
  void release(std::int64_t bytes);

  [[nodiscard]] std::int64_t bytes();

 private:
  using Pieces = std::multimap<std::int64_t, std::unique_ptr<Allocation>>;

  [[nodiscard]] Pieces::node_type take_fitting(std::int64_t bytes);

  Driver& driver_;
  std::mutex mutex_;
  Pieces by_size_;
};

}  // namespace nxa::device
