#include "device/devices.hpp"

#include <unistd.h>

#include <array>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace nxa {
namespace device {
namespace {

/// The devices of one kind, or why there are none.
struct Found {
  Drivers drivers;
  std::string why_none;
};

Found search(Drivers (*find)()) {
  try {
    Drivers drivers = find();
    if (drivers.empty()) return {.why_none = "no driver offers a device"};
    return {.drivers = std::move(drivers)};
  } catch (const Error& error) {
    return {.why_none = error.what()};
  }
}

/// Never destroyed: a vendor's library may be gone before the destructors of statics run.
template <Drivers (*find)()>
const Found& found_once() {
  static const Found* const found = new Found(search(find));
  return *found;
}

struct BackEnd {
  std::string_view name;
  const Found& (*find)();
};

/// A card that both reach is better driven by the first.
constexpr std::array back_ends{BackEnd{"cuda", found_once<find_cuda_devices>},
                               BackEnd{"opencl", found_once<find_opencl_devices>}};

[[noreturn]] void fail_to_find(std::string_view id, std::string_view why) {
  fail("there is no device '{}'{}; {}", printable(id), why.empty() ? "" : fmt::format(" ({})", why),
       existing_devices());
}

/// One that cannot compile kernels still moves arrays, and says what it lacks.
Driver& first_gpu() {
  Driver* without_compiler = nullptr;
  for (const BackEnd& back_end : back_ends) {
    for (const auto& driver : back_end.find().drivers) {
      if (!driver->properties().gpu) continue;
      if (driver->can_compile()) return *driver;
      if (without_compiler == nullptr) without_compiler = driver.get();
    }
  }
  if (without_compiler == nullptr) fail_to_find("gpu", "neither CUDA nor OpenCL reaches a GPU");
  return *without_compiler;
}

Driver& driver_named(std::string_view typed) {
  const std::string id = lower_case(typed);
  if (id == "gpu") return first_gpu();
  for (const BackEnd& back_end : back_ends) {
    if (id.substr(0, id.find(':')) != back_end.name) continue;
    const Found& found = back_end.find();
    for (const auto& driver : found.drivers) {
      if (id == back_end.name || id == driver->properties().id) return *driver;
    }
    fail_to_find(typed, found.why_none);
  }
  fail_to_find(typed, "");
}

}  // namespace

std::string existing_devices() {
  std::string ids;
  for (const Device& device : Device::all()) ids += (ids.empty() ? "" : ", ") + device.id();
  return ids == "host" ? "only host exists" : "the devices are " + ids;
}

std::vector<std::pair<std::string, std::string>> missing_back_ends() {
  std::vector<std::pair<std::string, std::string>> missing;
  for (const BackEnd& back_end : back_ends) {
    const Found& found = back_end.find();
    if (found.drivers.empty()) missing.emplace_back(back_end.name, found.why_none);
  }
  return missing;
}

}  // namespace device

Device::Device(std::string_view id)
    : driver_(lower_case(id) == "host" ? nullptr : &device::driver_named(id)) {}

std::vector<Device> Device::all() {
  std::vector<Device> devices{Device()};
  for (const auto& back_end : device::back_ends) {
    for (const auto& driver : back_end.find().drivers) devices.emplace_back(*driver);
  }
  return devices;
}

std::string Device::id() const { return is_host() ? "host" : driver_->properties().id; }

std::string Device::name() const { return is_host() ? "CPU" : driver_->properties().name; }

std::int64_t Device::memory() const {
  return is_host() ? sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) : driver_->properties().memory;
}

}  // namespace nxa
