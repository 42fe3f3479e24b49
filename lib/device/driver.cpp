#include "device/driver.hpp"

#include <algorithm>

#include "array/axes.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "device/bus.hpp"
#include "device/devices.hpp"
#include "device/spare_memory.hpp"

namespace nxa {
namespace device {

void Queue::launch(Kernel& kernel, Grid grid, const Arguments& arguments) {
  do_launch(kernel, grid, arguments);
  ++traffic_.launches;
}

Drain::~Drain() {
  try {
    queue_.wait();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): another failure is on its way.
  }
}

}  // namespace device

Device::Driver::Driver(device::Properties properties)
    : properties_(std::move(properties)),
      bus_(std::make_unique<device::Bus>(*this)),
      spare_memory_(std::make_unique<device::SpareMemory>(*this)) {}

Device::Driver::~Driver() = default;

std::unique_ptr<device::Allocation> Device::Driver::allocate(std::int64_t bytes) {
  constexpr std::int64_t widest_word = 16;
  if (bytes < 0) fail("cannot allocate {} bytes", bytes);
  if (bytes <= properties_.largest_allocation) {
    const std::int64_t words = std::max<std::int64_t>(ceil_div(bytes, widest_word), 1);
    if (auto allocation = try_allocate(words * widest_word)) return allocation;
    spare_memory_->release(properties_.memory);
    if (auto allocation = try_allocate(words * widest_word)) return allocation;
  }
  fail("{}: out of memory: cannot allocate {} (it has {}, and at most {} in one piece); {}",
       properties_.id, size_text(bytes), size_text(properties_.memory),
       size_text(properties_.largest_allocation), device::existing_devices());
}

device::Kernel& Device::Driver::kernel(const std::string& source, const std::string& name) {
  const std::scoped_lock lock(kernels_mutex_);
  std::unique_ptr<device::Kernel>& kept = kernels_[{source, name}];
  if (!kept) kept = compile(source, name);
  return *kept;
}

void Device::Driver::fail_to_compile(const std::string& name, const std::string& log) const {
  fail("{} cannot compile the kernel {}; {}\n{}", properties_.id, name, device::existing_devices(),
       log);
}

device::Queue& Device::Driver::common_queue() {
  const std::scoped_lock lock(queue_mutex_);
  if (!queue_) queue_ = open_queue();
  return *queue_;
}

}  // namespace nxa
