#pragma once

#include <atomic>
#include <cstring>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "array/memory.hpp"
#include "device/blas.hpp"
#include "device/driver.hpp"

namespace nxa::test {

/// A device with any properties, which shows `on_source` each kernel and runs none. Its memory
/// reads as zeros, and it has none to give after `allocations` pieces.
class PretendDriver final : public device::Driver, public device::Blas {
 public:
  using Driver::Driver;

  std::function<void(const std::string&)> on_source = [](const std::string&) {};
  std::atomic<int> allocations = 1 << 30;
  std::atomic<int> queues = 0;
  std::int64_t held_by_others = 0;
  bool pins = true;
  std::atomic<std::int64_t> blas_multiplications = 0;

  bool multiply(const device::Gemm& gemm) override {
    blas_multiplications += std::int64_t{gemm.batches} * gemm.m * gemm.n * gemm.k;
    return true;
  }

  static device::Properties capable() {
    return {.id = "pretend:0",
            .gpu = true,
            .memory = 1 << 30,
            .largest_allocation = 1 << 30,
            .compute_units = 4,
            .float64 = true,
            .float32_subnormals = true,
            .float32_exact_divide_and_sqrt = true};
  }

  std::int64_t free_memory() override { return properties().memory - held_by_others; }
  std::shared_ptr<std::byte> allocate_pinned(std::int64_t bytes) override {
    return pins ? allocate_memory(bytes) : nullptr;
  }
  std::unique_ptr<device::Allocation> map(std::span<std::byte>, bool) override { return nullptr; }
  std::unique_ptr<device::Queue> open_queue() override {
    ++queues;
    return std::make_unique<IdleQueue>(traffic());
  }

 private:
  struct Passed final : Fence {
    void wait() override {}
  };

  struct IdleQueue final : device::Queue {
    using Queue::Queue;
    using Pointer = device::Pointer;

    void copy(Pointer, Pointer, std::int64_t) override {}
    void zero(Pointer, std::int64_t) override {}
    std::shared_ptr<Fence> fence() override { return std::make_shared<Passed>(); }
    void upload(const std::byte*, Pointer, std::int64_t) override {}
    void download(Pointer, std::byte* to, std::int64_t bytes) override {
      std::memset(to, 0, bytes);
    }
    void do_launch(device::Kernel&, device::Grid, const device::Arguments&) override {}
  };

  std::unique_ptr<device::Allocation> try_allocate(std::int64_t) override {
    return allocations-- > 0 ? std::make_unique<device::Allocation>() : nullptr;
  }

  std::unique_ptr<device::Kernel> compile(const std::string& source, const std::string&) override {
    on_source(source);
    auto kernel = std::make_unique<device::Kernel>();
    kernel->largest_group = 256;
    return kernel;
  }
};

}  // namespace nxa::test
