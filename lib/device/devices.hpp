// Finding the devices of this machine.
#pragma once

#include <string>

#include "device/driver.hpp"

namespace nxa::device {

using Drivers = std::vector<std::unique_ptr<Driver>>;

/// Each loads its back end's library, or throws Error, and is called at most once.
[[nodiscard]] Drivers find_opencl_devices();
[[nodiscard]] Drivers find_cuda_devices();

/// "the devices are host, opencl:0", to end a message with.
[[nodiscard]] std::string existing_devices();

/// The name of each back end without a device, and why it has none.
[[nodiscard]] std::vector<std::pair<std::string, std::string>> missing_back_ends();

}  // namespace nxa::device
