// What every kind of device implements. All of it is thread-safe, and failures throw Error.
//
// Kernels are written in the C that OpenCL C 1.2 and CUDA share, with these additions:
//
//   i8 u8 i16 u16 i32 u32 i64 u64    integers; Bytes16 is 16 aligned bytes, only to be copied
//   KERNEL void name(...)            the entry point
//   FUNCTION int helper(...)         any other function
//   POINTER(name)                    the parameter that takes a Pointer argument
//   AT(type, name)                   that parameter as a `GLOBAL type*`
//   SHARED float tile[256];          a group's memory, declared at the top of a KERNEL
//   struct ALIGNED(16) { ... }       a struct that lies at a multiple of so many bytes
//   BARRIER()                        waits for the group, and orders its SHARED memory
//   GROUP, THREAD                    the numbers, as i64, of the group and of the thread in it
//   as_float as_uint as_double as_ulong    the same bits as the other type of that width
//
// A multiply and an add are never contracted. Properties says what else floats can be trusted with.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "array/storage.hpp"
#include "nxa/device.hpp"

namespace nxa {
namespace device {

using Driver = Device::Driver;
class Bus;
class SpareMemory;

struct Properties {
  std::string id;  ///< "opencl:0"
  std::string name;
  bool gpu = false;
  std::int64_t memory = 0;
  std::int64_t largest_allocation = 0;
  int compute_units = 0;
  bool float64 = false;  ///< Whether there is a `double`, which then follows IEEE 754.
  bool float32_subnormals = false;
  bool float32_exact_divide_and_sqrt = false;
};

/// Memory that a device can address. It must outlive the work that uses it.
class Allocation {
 public:
  virtual ~Allocation() = default;

  /// The bytes before those that were asked for. Its very start is aligned for every type.
  std::int64_t lead = 0;
};

/// A byte of device memory, counted from the very start of its allocation.
struct Pointer {
  Allocation* allocation = nullptr;
  std::int64_t offset = 0;

  [[nodiscard]] Pointer operator+(std::int64_t bytes) const { return {allocation, offset + bytes}; }
};

/// Where a buffer that is not the host's starts on its device. Touch it through a Door.
[[nodiscard]] Pointer pointer_to(const Buffer& buffer);

/// A compiled entry point.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// In threads; less than the device's if the kernel needs many registers.
  int largest_group = 0;
};

/// A launch's arguments, in order: `Arguments().pointer(to).value(count)`.
class Arguments {
 public:
  /// One parameter as the drivers count them: memory, or else a value's bytes.
  struct Item {
    Allocation* allocation = nullptr;
    std::vector<std::byte> bytes;
  };

  Arguments& pointer(Pointer pointer) {
    items_.push_back({.allocation = pointer.allocation});
    return value(pointer.offset);
  }

  /// A number or a plain struct, of the parameter's size. All together may take 1 KiB.
  template <class Value>
    requires std::is_trivially_copyable_v<Value>
  Arguments& value(const Value& value) {
    const auto bytes = std::as_bytes(std::span(&value, 1));
    items_.push_back({.bytes = {bytes.begin(), bytes.end()}});
    return *this;
  }

  [[nodiscard]] const std::vector<Item>& items() const { return items_; }

 private:
  std::vector<Item> items_;
};

struct Grid {
  std::int64_t groups = 1;  ///< From 1 to 2^31 - 1.
  int threads = 1;          ///< In each. Some drivers compile a kernel again for each new number.
};

/// What a device has been given to do since the process began.
struct Traffic {
  std::atomic<std::int64_t> uploads;
  std::atomic<std::int64_t> downloads;
  std::atomic<std::int64_t> bytes_crossed;
  std::atomic<std::int64_t> launches;
};

/// Work that runs in order, and beside that of other queues. A call may return before its work is
/// done, so the memory that it names, the host's too, is in use until a wait has returned.
/// Counts of bytes are above 0, and the two sides of a copy do not overlap.
class Queue {
 public:
  explicit Queue(Traffic& traffic) : traffic_(traffic) {}
  virtual ~Queue() = default;

  virtual void upload(const std::byte* from, Pointer to, std::int64_t bytes) = 0;
  virtual void download(Pointer from, std::byte* to, std::int64_t bytes) = 0;
  virtual void copy(Pointer from, Pointer to, std::int64_t bytes) = 0;
  virtual void zero(Pointer to, std::int64_t bytes) = 0;
  void launch(Kernel& kernel, Grid grid, const Arguments& arguments);

  /// The end of the work so far, which is set going.
  [[nodiscard]] virtual std::shared_ptr<Fence> fence() = 0;

  /// Returns once the work so far is done.
  void wait() { fence()->wait(); }

 private:
  virtual void do_launch(Kernel& kernel, Grid grid, const Arguments& arguments) = 0;

  Traffic& traffic_;
};

/// Waits for a queue when it goes out of scope. Declared after the memory that the work uses, it
/// keeps an exception from freeing that memory too soon. It reports no failure: call wait() too.
class Drain {
 public:
  explicit Drain(Queue& queue) : queue_(queue) {}
  Drain(const Drain&) = delete;
  Drain& operator=(const Drain&) = delete;
  ~Drain();

 private:
  Queue& queue_;
};

}  // namespace device

/// One device, reached by Device::driver(). It is started by the first call that needs more than
/// its properties.
class Device::Driver {
 public:
  explicit Driver(device::Properties properties);
  virtual ~Driver();

  [[nodiscard]] const device::Properties& properties() const { return properties_; }
  [[nodiscard]] device::Traffic& traffic() { return traffic_; }
  [[nodiscard]] device::Bus& bus() { return *bus_; }
  [[nodiscard]] device::SpareMemory& spare_memory() { return *spare_memory_; }

  /// The memory that no program holds, or all of it if the device does not tell.
  [[nodiscard]] virtual std::int64_t free_memory() { return properties_.memory; }

  /// False if the compiler is a library of its own, which is missing.
  [[nodiscard]] virtual bool can_compile() { return true; }

  /// Memory with any content and no lead, rounded up to a multiple of 16 bytes.
  [[nodiscard]] std::unique_ptr<device::Allocation> allocate(std::int64_t bytes);

  /// Host memory from and to which copies run at the bus's speed, and beside the caller. Null if
  /// the system pins no more.
  [[nodiscard]] virtual std::shared_ptr<std::byte> allocate_pinned(std::int64_t bytes) = 0;

  /// The host's memory itself, which is not empty; null if the device cannot address it.
  [[nodiscard]] virtual std::unique_ptr<device::Allocation> map(std::span<std::byte> memory,
                                                                bool writable) = 0;

  /// The entry point `name` of `source`, compiled once and kept. The error has the compiler's log.
  [[nodiscard]] device::Kernel& kernel(const std::string& source, const std::string& name);

  [[nodiscard]] virtual std::unique_ptr<device::Queue> open_queue() = 0;

  /// The queue of all kernels, which keeps them in order.
  [[nodiscard]] device::Queue& common_queue();

 protected:
  [[noreturn]] void fail_to_compile(const std::string& name, const std::string& log) const;

 private:
  /// Null if there is too little memory.
  [[nodiscard]] virtual std::unique_ptr<device::Allocation> try_allocate(std::int64_t bytes) = 0;

  [[nodiscard]] virtual std::unique_ptr<device::Kernel> compile(const std::string& source,
                                                                const std::string& name) = 0;

  device::Properties properties_;
  device::Traffic traffic_;
  std::mutex queue_mutex_;
  std::unique_ptr<device::Queue> queue_;
  std::unique_ptr<device::Bus> bus_;
  std::unique_ptr<device::SpareMemory> spare_memory_;
  std::mutex kernels_mutex_;
  std::map<std::pair<std::string, std::string>, std::unique_ptr<device::Kernel>> kernels_;
};

}  // namespace nxa
