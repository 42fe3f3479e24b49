#include "device/addresses.hpp"

#include <sys/mman.h>

#include <functional>
#include <map>
#include <mutex>
#include <utility>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "device/spare_memory.hpp"

namespace nxa::device {
namespace {

struct Range {
  std::int64_t bytes = 0;
  Driver* driver = nullptr;
  Allocation* allocation = nullptr;
};

struct Ranges {
  std::mutex mutex;
  std::map<const std::byte*, Range, std::greater<>> by_start;
};

Ranges& all_ranges() {
  static Ranges ranges;
  return ranges;
}

/// The addresses of one allocation, from its very start.
class Reservation {
 public:
  Reservation(const Range& range, std::shared_ptr<Allocation> owned)
      : range_(range), owned_(std::move(owned)), queue_(range.driver->common_queue()) {
    void* start = mmap(nullptr, range.bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) fail("out of address space for {}", size_text(range.bytes));
    start_ = static_cast<std::byte*>(start);
    const std::scoped_lock lock(all_ranges().mutex);
    all_ranges().by_start.emplace(start_, range);
  }
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;

  ~Reservation() {
    const Drain drain(queue_);
    const std::scoped_lock lock(all_ranges().mutex);
    all_ranges().by_start.erase(start_);
    munmap(start_, range_.bytes);
  }

  [[nodiscard]] std::byte* start() const { return start_; }

 private:
  Range range_;
  std::shared_ptr<Allocation> owned_;
  Queue& queue_;
  std::byte* start_ = nullptr;
};

std::shared_ptr<std::byte> reserve(Driver& driver, Pointer first, std::int64_t bytes,
                                   std::shared_ptr<Allocation> owned) {
  const Range range{first.offset + bytes + 1, &driver, first.allocation};
  const auto reservation = std::make_shared<Reservation>(range, std::move(owned));
  return {reservation, reservation->start() + first.offset};
}

/// The range that holds `address`, if any, and how far into it that lies.
std::pair<Range, std::int64_t> look_up(const std::byte* address) {
  const std::scoped_lock lock(all_ranges().mutex);
  const auto found = all_ranges().by_start.lower_bound(address);
  if (found == all_ranges().by_start.end()) return {};
  const auto& [start, range] = *found;
  if (!std::less()(address, start + range.bytes)) return {};
  return {range, address - start};
}

}  // namespace

std::shared_ptr<std::byte> allocate_addressed(Driver& driver, std::int64_t bytes) {
  std::shared_ptr<Allocation> allocation = driver.spare_memory().take(bytes);
  const Pointer first{allocation.get()};
  return reserve(driver, first, bytes, std::move(allocation));
}

std::shared_ptr<std::byte> addresses_of(const Buffer& buffer) {
  return reserve(buffer.device().driver(), pointer_to(buffer), buffer.size(), nullptr);
}

Device owner_of(const std::byte* address) {
  Driver* driver = look_up(address).first.driver;
  return driver == nullptr ? Device() : Device(*driver);
}

Pointer pointer_at(const std::byte* address) {
  const auto [range, offset] = look_up(address);
  if (range.allocation == nullptr) fail("a device was handed the host's memory");
  return {range.allocation, offset};
}

Layout layout_of(const ConstBlock& block) {
  Dims strides = block.strides;
  std::int64_t offset = 0;
  for (int axis = 0; axis < block.rank(); ++axis) {
    if (block.shape[axis] == 1) strides[axis] = 0;
    if (strides[axis] < 0) offset -= strides[axis] * (block.shape[axis] - 1);
  }
  return {block.shape, strides, offset};
}

std::byte* Reserve::take(std::int64_t bytes) {
  if (bytes > size_) {
    size_ = -1;
    memory_ = nullptr;
    memory_ = allocate_addressed(driver_, bytes);
    size_ = bytes;
  }
  return memory_.get();
}

}  // namespace nxa::device
