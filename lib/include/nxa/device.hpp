#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace nxa {

/// Where memory lies and kernels run: the host, or an OpenCL or CUDA device. A device's libraries
/// are loaded when it is first asked for. Cheap to copy, and valid until the process ends.
class Device {
 public:
  /// The host.
  Device() = default;

  /// "host", "opencl[:N]", "cuda[:N]", or "gpu" for the first real GPU. Throws Error, naming the
  /// cause and the devices that exist, if there is no such device.
  explicit Device(std::string_view id);

  /// The host, then every device that can be reached.
  [[nodiscard]] static std::vector<Device> all();

  [[nodiscard]] bool is_host() const { return driver_ == nullptr; }

  /// "host", "opencl:0"
  [[nodiscard]] std::string id() const;

  /// What its maker calls it.
  [[nodiscard]] std::string name() const;

  /// The bytes of all its memory.
  [[nodiscard]] std::int64_t memory() const;

  friend bool operator==(const Device&, const Device&) = default;

  /// Private to the library.
  class Driver;
  explicit Device(Driver& driver) : driver_(&driver) {}
  [[nodiscard]] Driver& driver() const { return *driver_; }

 private:
  Driver* driver_ = nullptr;
};

}  // namespace nxa
