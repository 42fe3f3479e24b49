// NVIDIA's GPUs, through the driver API. Each uses its primary context, as the CUDA runtime does.
#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <optional>
#include <tuple>
#include <utility>

#include "base/fail.hpp"
#include "device/blas.hpp"
#include "device/cuda/compiler.hpp"
#include "device/cuda/kernel_cache.hpp"
#include "device/devices.hpp"

namespace nxa::device {
namespace cuda {
namespace {

/// Throws Error until the library has loaded.
const DriverApi& api() {
  static const DriverApi* const loaded = new DriverApi{SharedLibrary("libcuda.so.1")};
  return *loaded;
}

void check(Status status, std::string_view action) {
  if (status == 0) return;
  const char* text = nullptr;
  api().cuGetErrorString(status, &text);
  fail("CUDA cannot {}: {} (error {})", action, text == nullptr ? "no reason given" : text, status);
}

/// Calls `function` with `context` current, and leaves this thread's own as it was.
template <class Function, class... Args>
Status call(ContextId context, Function function, Args... args) {
  if (const Status status = api().cuCtxPushCurrent_v2(context); status != 0) return status;
  const Status status = function(args...);
  api().cuCtxPopCurrent_v2(&context);
  return status;
}

/// Releases something of the driver's when it is destroyed.
template <class Id>
class Owned {
 public:
  Owned(ContextId context, Id id, Status (*release)(Id))
      : context_(context), id_(id), release_(release) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { call(context_, release_, id_); }

  [[nodiscard]] ContextId context() const { return context_; }
  [[nodiscard]] Id get() const { return id_; }

 private:
  ContextId context_;
  Id id_;
  Status (*release_)(Id);
};

/// The device's own memory, or the host's that is registered with it.
struct CudaAllocation final : Allocation {
  Address start = 0;
  std::optional<Owned<Address>> memory;
  std::optional<Owned<void*>> registration;
};

Address address_of(Pointer pointer) {
  return static_cast<const CudaAllocation*>(pointer.allocation)->start + pointer.offset;
}

struct CudaKernel final : Kernel {
  CudaKernel(ContextId context, ModuleId id) : code(context, id, api().cuModuleUnload) {}

  Owned<ModuleId> code;
  FunctionId function = nullptr;
};

class CudaFence final : public Fence {
 public:
  CudaFence(ContextId context, EventId id) : event_(context, id, api().cuEventDestroy_v2) {}

  /// Waking up takes longer than much work does, so it polls for a moment before it sleeps.
  void wait() override {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point bedtime = Clock::now() + std::chrono::microseconds(50);
    Status status = not_ready;
    while (status == not_ready) {
      const auto ask = Clock::now() < bedtime ? api().cuEventQuery : api().cuEventSynchronize;
      status = call(event_.context(), ask, event_.get());
    }
    check(status, "finish its work");
  }

 private:
  Owned<EventId> event_;
};

class CudaQueue final : public Queue {
 public:
  CudaQueue(Traffic& traffic, ContextId context, StreamId id)
      : Queue(traffic), stream_(context, id, api().cuStreamDestroy_v2) {}

  [[nodiscard]] StreamId id() const { return stream_.get(); }

  void upload(const std::byte* from, Pointer to, std::int64_t bytes) override {
    enqueue("copy to the device", api().cuMemcpyHtoDAsync_v2, address_of(to), from, bytes);
  }

  void download(Pointer from, std::byte* to, std::int64_t bytes) override {
    enqueue("copy from the device", api().cuMemcpyDtoHAsync_v2, to, address_of(from), bytes);
  }

  // Either side may be borrowed, so the driver is left to tell where it lies.
  void copy(Pointer from, Pointer to, std::int64_t bytes) override {
    enqueue("copy within the device", api().cuMemcpyAsync, address_of(to), address_of(from), bytes);
  }

  void zero(Pointer to, std::int64_t bytes) override {
    enqueue("clear memory", api().cuMemsetD8Async, address_of(to), 0, bytes);
  }

  std::shared_ptr<Fence> fence() override {
    EventId event = nullptr;
    check(call(stream_.context(), api().cuEventCreate, &event, event_sleeps | event_without_timing),
          "mark its work");
    auto marked = std::make_shared<CudaFence>(stream_.context(), event);
    enqueue("mark its work", api().cuEventRecord, event);
    return marked;
  }

 private:
  /// Calls a function whose last parameter is the stream.
  template <class Function, class... Args>
  void enqueue(std::string_view action, Function function, Args... args) {
    check(call(stream_.context(), function, args..., stream_.get()), action);
  }

  void do_launch(Kernel& kernel, Grid grid, const Arguments& arguments) override {
    std::vector<void*> values;  // The driver only reads them, and before it returns.
    for (const auto& [allocation, bytes] : arguments.items()) {
      if (allocation != nullptr) {
        values.push_back(&static_cast<CudaAllocation*>(allocation)->start);
      } else {
        values.push_back(const_cast<std::byte*>(bytes.data()));
      }
    }
    check(call(stream_.context(), api().cuLaunchKernel, static_cast<CudaKernel&>(kernel).function,
               grid.groups, 1, 1, grid.threads, 1, 1, /*dynamic shared bytes*/ 0, stream_.get(),
               values.data(), nullptr),
          "launch a kernel");
  }

  Owned<StreamId> stream_;
};

int attribute_of(int device, int key) {
  int value = 0;
  check(api().cuDeviceGetAttribute(&value, key, device), "describe a device");
  return value;
}

Properties properties_of(int device, int number) {
  std::array<char, 256> name{};
  Size memory = 0;
  check(api().cuDeviceGetName(name.data(), name.size() - 1, device), "describe a device");
  check(api().cuDeviceTotalMem_v2(&memory, device), "describe a device");
  return {.id = fmt::format("cuda:{}", number),
          .name = name.data(),
          .gpu = true,
          .memory = static_cast<std::int64_t>(memory),
          .largest_allocation = static_cast<std::int64_t>(memory),
          .compute_units = attribute_of(device, device_compute_units),
          .float64 = true,
          .float32_subnormals = true,
          .float32_exact_divide_and_sqrt = true};
}

int major_version() {
  int version = 0;
  check(api().cuDriverGetVersion(&version), "tell its version");
  return version / 1000;
}

/// The newest that the driver can run, or null.
const BlasApi* blas_api() {
  static const BlasApi* const loaded = []() -> const BlasApi* {
    for (int version = major_version(); version >= 11; --version) {
      try {
        return new BlasApi{SharedLibrary(fmt::format("libcublas.so.{}", version))};
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the generated kernel serves.
      }
    }
    return nullptr;
  }();
  return loaded;
}

void check_blas(Status status) {
  if (status != 0) fail("cuBLAS failed with status {}", status);
}

class CudaDriver final : public Driver, public Blas {
 public:
  CudaDriver(int device, int number) : Driver(properties_of(device, number)), device_(device) {}

  std::int64_t free_memory() override {
    Size free = 0;
    Size total = 0;
    check(call(context(), api().cuMemGetInfo_v2, &free, &total), "tell its free memory");
    return static_cast<std::int64_t>(free);
  }

  bool can_compile() override {
    try {
      std::ignore = compiler();
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  std::shared_ptr<std::byte> allocate_pinned(std::int64_t bytes) override {
    void* data = nullptr;
    const Size size = std::max<std::int64_t>(bytes, 1);
    if (call(context(), api().cuMemHostAlloc, &data, size, pin_for_all_contexts) != 0) {
      return nullptr;
    }
    return {std::make_shared<Owned<void*>>(context(), data, api().cuMemFreeHost),
            static_cast<std::byte*>(data)};
  }

  std::unique_ptr<Allocation> map(std::span<std::byte> memory, bool writable) override {
    const unsigned flags = register_mapped | (writable ? 0 : register_read_only);
    if (call(context(), api().cuMemHostRegister_v2, memory.data(), memory.size(), flags) != 0) {
      return nullptr;
    }
    auto allocation = std::make_unique<CudaAllocation>();
    allocation->registration.emplace(context(), memory.data(), api().cuMemHostUnregister);
    Address first = 0;
    if (call(context(), api().cuMemHostGetDevicePointer_v2, &first, memory.data(), 0) != 0) {
      return nullptr;
    }
    constexpr Address widest_alignment = 256;
    allocation->lead = first % widest_alignment;
    allocation->start = first - allocation->lead;
    return allocation;
  }

  std::unique_ptr<Queue> open_queue() override {
    StreamId stream = nullptr;
    check(call(context(), api().cuStreamCreate, &stream, stream_non_blocking), "open a stream");
    return std::make_unique<CudaQueue>(traffic(), context(), stream);
  }

  bool multiply(const Gemm& gemm) override {
    const BlasApi* library = blas_api();
    if (library == nullptr) return false;
    const std::scoped_lock lock(blas_mutex_);
    if (!std::exchange(blas_tried_, true)) {
      // It fails to start on a card that is too old for it, or too full.
      BlasId handle = nullptr;
      StreamId stream = static_cast<CudaQueue&>(common_queue()).id();
      if (call(context(), library->cublasCreate_v2, &handle) == 0 &&
          call(context(), library->cublasSetStream_v2, handle, stream) == 0) {
        blas_ = handle;
      }
    }
    if (blas_ == nullptr) return false;
    check_blas(gemm.dtype == Dtype::float32
                   ? call_gemm<float>(library->cublasSgemmStridedBatched, gemm)
                   : call_gemm<double>(library->cublasDgemmStridedBatched, gemm));
    ++traffic().launches;
    return true;
  }

 private:
  template <class Real>
  Status call_gemm(BatchedGemm<Real>* function, const Gemm& gemm) {
    const auto form = [](const Gemm::Matrix& x) {
      return x.transposed ? as_transposed : as_stored;
    };
    const auto at = [](const Gemm::Matrix& x) { return std::bit_cast<Real*>(address_of(x.first)); };
    const Real one = 1;
    const Real kept = gemm.accumulates ? 1 : 0;
    return call(context(), function, blas_, form(gemm.a), form(gemm.b), gemm.m, gemm.n, gemm.k,
                &one, at(gemm.a), gemm.a.leading, gemm.a.batch_stride, at(gemm.b), gemm.b.leading,
                gemm.b.batch_stride, &kept, at(gemm.c), gemm.c.leading, gemm.c.batch_stride,
                gemm.batches);
  }

  ContextId context() {
    const std::scoped_lock lock(mutex_);
    if (context_ == nullptr) {
      ContextId started = nullptr;
      check(api().cuDevicePrimaryCtxRetain(&started, device_), "start " + properties().id);
      context_ = started;
    }
    return context_;
  }

  std::unique_ptr<Allocation> try_allocate(std::int64_t bytes) override {
    auto allocation = std::make_unique<CudaAllocation>();
    const Status status = call(context(), api().cuMemAlloc_v2, &allocation->start, bytes);
    if (status == out_of_memory) return nullptr;
    check(status, "allocate memory");
    allocation->memory.emplace(context(), allocation->start, api().cuMemFree_v2);
    return allocation;
  }

  int architecture() const {
    return 10 * attribute_of(device_, device_major_version) +
           attribute_of(device_, device_minor_version);
  }

  const Compiler& compiler() {
    const std::scoped_lock lock(mutex_);
    if (!compiler_) compiler_.emplace(major_version(), architecture());
    return *compiler_;
  }

  std::unique_ptr<Kernel> compile(const std::string& source, const std::string& name) override {
    const KernelCache cache = KernelCache::of_user();
    const std::string key = fmt::format("{} {}{}", architecture(), compiler().recipe(), source);
    std::string image = cache.find(key);
    if (image.empty()) {
      Compiler::Output output = compiler().compile(source, architecture());
      if (output.image.empty()) fail_to_compile(name, output.log);
      image = std::move(output.image);
      cache.keep(key, image);
    }
    ModuleId code = nullptr;
    check(call(context(), api().cuModuleLoadData, &code, image.data()), "load the kernel " + name);
    auto kernel = std::make_unique<CudaKernel>(context(), code);
    check(call(context(), api().cuModuleGetFunction, &kernel->function, code, name.c_str()),
          "find the kernel " + name);
    check(call(context(), api().cuFuncGetAttribute, &kernel->largest_group, function_largest_group,
               kernel->function),
          "describe a kernel");
    return kernel;
  }

  int device_;
  std::mutex mutex_;
  ContextId context_ = nullptr;
  std::optional<Compiler> compiler_;
  std::mutex blas_mutex_;
  bool blas_tried_ = false;
  BlasId blas_ = nullptr;
};

Drivers find_devices() {
  int count = 0;
  check(api().cuInit(0), "start");
  check(api().cuDeviceGetCount(&count), "list its devices");
  Drivers drivers;
  for (int number = 0; number < count; ++number) {
    int device = 0;
    check(api().cuDeviceGet(&device, number), "list its devices");
    drivers.push_back(std::make_unique<CudaDriver>(device, number));
  }
  return drivers;
}

}  // namespace
}  // namespace cuda

Drivers find_cuda_devices() { return cuda::find_devices(); }

}  // namespace nxa::device
