// Devices behind the OpenCL loader.
#include <unistd.h>

#include <string_view>

#include "array/axes.hpp"
#include "base/fail.hpp"
#include "device/devices.hpp"
#include "device/opencl/api.hpp"

namespace nxa::device {
namespace opencl {
namespace {

constexpr std::string_view prelude = R"(
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
typedef char i8; typedef short i16; typedef int i32; typedef long i64;
typedef uchar u8; typedef ushort u16; typedef uint u32; typedef ulong u64;
typedef ulong2 Bytes16;
#define KERNEL __kernel
#define FUNCTION static inline
#define GLOBAL __global
#define SHARED __local
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define POINTER(name) __global u8* name##_base, i64 name##_offset
#define AT(type, name) ((__global type*)(name##_base + name##_offset))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define GROUP ((i64)get_group_id(0))
#define THREAD ((i64)get_local_id(0))
#line 1
)";

SharedLibrary load_library() try {
  return SharedLibrary("libOpenCL.so.1");
} catch (const Error& error) {
  fail("{}; it is in the package ocl-icd-libopencl1", error.message());
}

/// Throws Error until the library has loaded.
const Api& api() {
  static const Api* const loaded = new Api{load_library()};
  return *loaded;
}

bool is_exhausted(cl_int status) {
  return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_RESOURCES ||
         status == CL_OUT_OF_HOST_MEMORY;
}

void check(cl_int status, std::string_view action) {
  if (status == CL_SUCCESS) return;
  fail("OpenCL cannot {}: {}error {}", action,
       is_exhausted(status) ? "out of memory or resources, " : "", status);
}

/// The result of a function whose last parameter takes its status.
template <class Function, class... Args>
auto checked(std::string_view action, Function function, Args... args) {
  cl_int status = CL_SUCCESS;
  const auto result = function(args..., &status);
  check(status, action);
  return result;
}

/// The text that `query(size, buffer, size_needed)` gives.
template <class Query>
std::string text_of(Query query) {
  std::size_t size = 0;
  check(query(0, nullptr, &size), "read a text");
  std::string text(size + 1, '\0');
  check(query(size, text.data(), nullptr), "read a text");
  text.erase(text.find('\0'));
  return text;
}

/// 0 for what the device does not know.
template <class Value>
std::int64_t number_of(cl_device_id device, cl_uint key) {
  Value value = 0;
  return api().clGetDeviceInfo(device, key, sizeof value, &value, nullptr) == 0 ? value : 0;
}

template <class Id>
using Owned = std::unique_ptr<std::remove_pointer_t<Id>, cl_int (*)(Id)>;

struct ClAllocation final : Allocation {
  explicit ClAllocation(cl_mem id) : memory(id, api().clReleaseMemObject) {}

  Owned<cl_mem> memory;
};

cl_mem id_of(const Allocation* allocation) {
  return static_cast<const ClAllocation*>(allocation)->memory.get();
}

struct ClKernel final : Kernel {
  explicit ClKernel(cl_kernel id) : kernel(id, api().clReleaseKernel) {}

  Owned<cl_kernel> kernel;
  std::mutex mutex;  // The arguments are the kernel's state until it is enqueued.
};

class ClFence final : public Fence {
 public:
  explicit ClFence(cl_event id) : event_(id, api().clReleaseEvent) {}

  void wait() override {
    cl_event id = event_.get();
    check(api().clWaitForEvents(1, &id), "finish its work");
  }

 private:
  Owned<cl_event> event_;
};

class ClQueue final : public Queue {
 public:
  ClQueue(Traffic& traffic, cl_command_queue id)
      : Queue(traffic), queue_(id, api().clReleaseCommandQueue) {}

  [[nodiscard]] cl_command_queue id() const { return queue_.get(); }

  void copy(Pointer from, Pointer to, std::int64_t bytes) override {
    check(api().clEnqueueCopyBuffer(id(), id_of(from.allocation), id_of(to.allocation), from.offset,
                                    to.offset, bytes, 0, nullptr, nullptr),
          "copy within the device");
  }

  void zero(Pointer to, std::int64_t bytes) override {
    const std::byte pattern{};
    check(api().clEnqueueFillBuffer(id(), id_of(to.allocation), &pattern, 1, to.offset, bytes, 0,
                                    nullptr, nullptr),
          "clear memory");
  }

  std::shared_ptr<Fence> fence() override {
    cl_event event = nullptr;
    check(api().clEnqueueMarkerWithWaitList(id(), 0, nullptr, &event), "mark its work");
    auto marked = std::make_shared<ClFence>(event);
    check(api().clFlush(id()), "start its work");
    return marked;
  }

  void upload(const std::byte* from, Pointer to, std::int64_t bytes) override {
    check(api().clEnqueueWriteBuffer(id(), id_of(to.allocation), CL_NON_BLOCKING, to.offset, bytes,
                                     from, 0, nullptr, nullptr),
          "copy to the device");
  }

  void download(Pointer from, std::byte* to, std::int64_t bytes) override {
    check(api().clEnqueueReadBuffer(id(), id_of(from.allocation), CL_NON_BLOCKING, from.offset,
                                    bytes, to, 0, nullptr, nullptr),
          "copy from the device");
  }

 private:
  void do_launch(Kernel& kernel, Grid grid, const Arguments& arguments) override {
    auto& own = static_cast<ClKernel&>(kernel);
    const std::scoped_lock lock(own.mutex);
    cl_uint index = 0;
    for (const auto& [allocation, bytes] : arguments.items()) {
      cl_mem memory = allocation == nullptr ? nullptr : id_of(allocation);
      const auto value =
          memory == nullptr ? std::span(bytes) : std::as_bytes(std::span(&memory, 1));
      check(api().clSetKernelArg(own.kernel.get(), index++, value.size(), value.data()),
            "pass an argument");
    }
    const std::size_t group = grid.threads;
    const std::size_t all = grid.groups * group;
    check(api().clEnqueueNDRangeKernel(id(), own.kernel.get(), 1, nullptr, &all, &group, 0, nullptr,
                                       nullptr),
          "launch a kernel");
  }

  Owned<cl_command_queue> queue_;
};

Properties properties_of(cl_device_id device, std::size_t number) {
  const std::int64_t float32 = number_of<cl_bitfield>(device, CL_DEVICE_SINGLE_FP_CONFIG);
  const auto name = [&](auto... rest) {
    return api().clGetDeviceInfo(device, CL_DEVICE_NAME, rest...);
  };
  return {
      .id = fmt::format("opencl:{}", number),
      .name = text_of(name),
      .gpu = (number_of<cl_bitfield>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0,
      .memory = number_of<cl_bitfield>(device, CL_DEVICE_GLOBAL_MEM_SIZE),
      .largest_allocation = number_of<cl_bitfield>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
      .compute_units = static_cast<int>(number_of<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS)),
      .float64 = number_of<cl_bitfield>(device, CL_DEVICE_DOUBLE_FP_CONFIG) != 0,
      .float32_subnormals = (float32 & CL_FP_DENORM) != 0,
      .float32_exact_divide_and_sqrt = (float32 & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0};
}

class ClDriver final : public Driver {
 public:
  ClDriver(cl_device_id device, std::size_t number)
      : Driver(properties_of(device, number)), device_(device) {}

  std::shared_ptr<std::byte> allocate_pinned(std::int64_t bytes) override {
    const std::size_t size = std::max<std::int64_t>(bytes, 1);
    cl_int status = CL_SUCCESS;
    cl_mem id = api().clCreateBuffer(context(), CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, size,
                                     nullptr, &status);
    if (status != CL_SUCCESS) return nullptr;
    const auto owner = std::make_shared<ClAllocation>(id);
    cl_command_queue queue = static_cast<ClQueue&>(common_queue()).id();
    void* data = api().clEnqueueMapBuffer(queue, id, CL_BLOCKING, CL_MAP_READ | CL_MAP_WRITE, 0,
                                          size, 0, nullptr, nullptr, &status);
    if (status != CL_SUCCESS) return nullptr;
    return {static_cast<std::byte*>(data), [owner, queue](std::byte* mapped) {
              api().clEnqueueUnmapMemObject(queue, owner->memory.get(), mapped, 0, nullptr,
                                            nullptr);
              api().clFlush(queue);
            }};
  }

  // OpenCL may work on a copy of the host's memory. A CPU device that gets whole pages does not.
  std::unique_ptr<Allocation> map(std::span<std::byte> memory, bool writable) override {
    if ((number_of<cl_bitfield>(device_, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) == 0) return nullptr;
    const std::int64_t page = sysconf(_SC_PAGESIZE);
    const std::int64_t lead = reinterpret_cast<std::uintptr_t>(memory.data()) % page;
    const std::size_t size = ceil_div(lead + std::ssize(memory), page) * page;
    const cl_bitfield flags =
        CL_MEM_USE_HOST_PTR | (writable ? CL_MEM_READ_WRITE : CL_MEM_READ_ONLY);
    cl_int status = CL_SUCCESS;
    cl_mem id = api().clCreateBuffer(context(), flags, size, memory.data() - lead, &status);
    if (status != CL_SUCCESS) return nullptr;
    auto allocation = std::make_unique<ClAllocation>(id);
    allocation->lead = lead;
    return allocation;
  }

  std::unique_ptr<Queue> open_queue() override {
    return std::make_unique<ClQueue>(
        traffic(), checked("open a queue", api().clCreateCommandQueue, context(), device_, 0));
  }

 private:
  cl_context context() {
    const std::scoped_lock lock(mutex_);
    if (context_ == nullptr) {
      context_ = checked("start " + properties().id, api().clCreateContext, nullptr, 1, &device_,
                         nullptr, nullptr);
    }
    return context_;
  }

  std::unique_ptr<Allocation> try_allocate(std::int64_t bytes) override {
    cl_int status = CL_SUCCESS;
    cl_mem id = api().clCreateBuffer(context(), CL_MEM_READ_WRITE, bytes, nullptr, &status);
    if (is_exhausted(status)) return nullptr;
    check(status, "allocate memory");
    return std::make_unique<ClAllocation>(id);
  }

  std::unique_ptr<Kernel> compile(const std::string& source, const std::string& name) override {
    const std::string whole = std::string(prelude) + source;
    const char* text = whole.c_str();
    const Owned<cl_program> program(
        checked("take a kernel", api().clCreateProgramWithSource, context(), 1, &text, nullptr),
        api().clReleaseProgram);
    // Without -w, some compilers count their warnings on standard error.
    std::string options = "-cl-std=CL1.2 -w";
    if (properties().float32_exact_divide_and_sqrt) {
      options += " -cl-fp32-correctly-rounded-divide-sqrt";
    }
    if (api().clBuildProgram(program.get(), 1, &device_, options.c_str(), nullptr, nullptr) != 0) {
      const auto log = [&](auto... rest) {
        return api().clGetProgramBuildInfo(program.get(), device_, CL_PROGRAM_BUILD_LOG, rest...);
      };
      fail_to_compile(name, text_of(log));
    }
    auto kernel = std::make_unique<ClKernel>(
        checked("find the kernel " + name, api().clCreateKernel, program.get(), name.c_str()));
    std::size_t threads = 0;
    check(api().clGetKernelWorkGroupInfo(kernel->kernel.get(), device_, CL_KERNEL_WORK_GROUP_SIZE,
                                         sizeof threads, &threads, nullptr),
          "describe a kernel");
    kernel->largest_group = static_cast<int>(threads);
    return kernel;
  }

  cl_device_id device_;
  std::mutex mutex_;
  cl_context context_ = nullptr;
};

/// What `list(count, ids, count_found)` gives. To find none is an error to OpenCL.
template <class Id, class List>
std::vector<Id> ids_of(List list) {
  cl_uint count = 0;
  if (list(0, nullptr, &count) != 0 || count == 0) return {};
  std::vector<Id> ids(count);
  check(list(count, ids.data(), nullptr), "list its devices");
  return ids;
}

Drivers find_devices() {
  Drivers drivers;
  for (cl_platform_id platform : ids_of<cl_platform_id>(api().clGetPlatformIDs)) {
    const auto list = [&](auto... rest) {
      return api().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, rest...);
    };
    for (cl_device_id device : ids_of<cl_device_id>(list)) {
      if (number_of<cl_uint>(device, CL_DEVICE_COMPILER_AVAILABLE) != 0 &&
          number_of<cl_uint>(device, CL_DEVICE_ENDIAN_LITTLE) != 0) {
        drivers.push_back(std::make_unique<ClDriver>(device, drivers.size()));
      }
    }
  }
  return drivers;
}

}  // namespace
}  // namespace opencl

Drivers find_opencl_devices() { return opencl::find_devices(); }

}  // namespace nxa::device
