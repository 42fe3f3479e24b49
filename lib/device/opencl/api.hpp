// The part of OpenCL 1.2 that nxa calls, declared here so that the build needs none of OpenCL.
// A test compares each line with Khronos's headers.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/shared_library.hpp"

struct _cl_platform_id;
struct _cl_device_id;
struct _cl_context;
struct _cl_command_queue;
struct _cl_mem;
struct _cl_program;
struct _cl_kernel;
struct _cl_event;

namespace nxa::device::opencl {

using Status = std::int32_t;
using Uint = std::uint32_t;
using Bits = std::uint64_t;
using Size = std::size_t;
using PlatformId = _cl_platform_id*;
using DeviceId = _cl_device_id*;
using ContextId = _cl_context*;
using QueueId = _cl_command_queue*;
using MemoryId = _cl_mem*;
using ProgramId = _cl_program*;
using KernelId = _cl_kernel*;
using EventId = _cl_event*;

#define NXA_OPENCL_CONSTANTS(X)                                               \
  X(allocation_failure, CL_MEM_OBJECT_ALLOCATION_FAILURE, -4)                 \
  X(out_of_resources, CL_OUT_OF_RESOURCES, -5)                                \
  X(out_of_host_memory, CL_OUT_OF_HOST_MEMORY, -6)                            \
  X(type_cpu, CL_DEVICE_TYPE_CPU, 1 << 1)                                     \
  X(type_gpu, CL_DEVICE_TYPE_GPU, 1 << 2)                                     \
  X(type_all, CL_DEVICE_TYPE_ALL, 0xffffffff)                                 \
  X(device_type, CL_DEVICE_TYPE, 0x1000)                                      \
  X(device_compute_units, CL_DEVICE_MAX_COMPUTE_UNITS, 0x1002)                \
  X(device_largest_allocation, CL_DEVICE_MAX_MEM_ALLOC_SIZE, 0x1010)          \
  X(device_float32, CL_DEVICE_SINGLE_FP_CONFIG, 0x101b)                       \
  X(device_memory, CL_DEVICE_GLOBAL_MEM_SIZE, 0x101f)                         \
  X(device_little_endian, CL_DEVICE_ENDIAN_LITTLE, 0x1026)                    \
  X(device_has_compiler, CL_DEVICE_COMPILER_AVAILABLE, 0x1028)                \
  X(device_name, CL_DEVICE_NAME, 0x102b)                                      \
  X(device_float64, CL_DEVICE_DOUBLE_FP_CONFIG, 0x1032)                       \
  X(float_subnormals, CL_FP_DENORM, 1 << 0)                                   \
  X(float_exact_divide_and_sqrt, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, 1 << 7) \
  X(memory_read_write, CL_MEM_READ_WRITE, 1 << 0)                             \
  X(memory_read_only, CL_MEM_READ_ONLY, 1 << 2)                               \
  X(memory_use_host, CL_MEM_USE_HOST_PTR, 1 << 3)                             \
  X(memory_allocate_host, CL_MEM_ALLOC_HOST_PTR, 1 << 4)                      \
  X(map_read, CL_MAP_READ, 1 << 0)                                            \
  X(map_write, CL_MAP_WRITE, 1 << 1)                                          \
  X(program_build_log, CL_PROGRAM_BUILD_LOG, 0x1183)                          \
  X(kernel_largest_group, CL_KERNEL_WORK_GROUP_SIZE, 0x11b0)

// The three parameters that end most commands: how many events to wait for, those, and its own.
#define NXA_OPENCL_EVENTS Uint, const EventId*, EventId*

// clang-format off
#define NXA_OPENCL_FUNCTIONS(X)                                                                   \
  X(clGetPlatformIDs, Status(Uint, PlatformId*, Uint*))                                           \
  X(clGetDeviceIDs, Status(PlatformId, Bits, Uint, DeviceId*, Uint*))                             \
  X(clGetDeviceInfo, Status(DeviceId, Uint, Size, void*, Size*))                                  \
  X(clCreateContext, ContextId(const std::intptr_t*, Uint, const DeviceId*,                       \
                               void (*)(const char*, const void*, Size, void*), void*, Status*))  \
  X(clCreateCommandQueue, QueueId(ContextId, DeviceId, Bits, Status*))                            \
  X(clReleaseCommandQueue, Status(QueueId))                                                       \
  X(clCreateBuffer, MemoryId(ContextId, Bits, Size, void*, Status*))                              \
  X(clReleaseMemObject, Status(MemoryId))                                                         \
  X(clCreateProgramWithSource, ProgramId(ContextId, Uint, const char**, const Size*, Status*))    \
  X(clBuildProgram,                                                                               \
    Status(ProgramId, Uint, const DeviceId*, const char*, void (*)(ProgramId, void*), void*))     \
  X(clGetProgramBuildInfo, Status(ProgramId, DeviceId, Uint, Size, void*, Size*))                 \
  X(clReleaseProgram, Status(ProgramId))                                                          \
  X(clCreateKernel, KernelId(ProgramId, const char*, Status*))                                    \
  X(clGetKernelWorkGroupInfo, Status(KernelId, DeviceId, Uint, Size, void*, Size*))               \
  X(clSetKernelArg, Status(KernelId, Uint, Size, const void*))                                    \
  X(clReleaseKernel, Status(KernelId))                                                            \
  X(clEnqueueWriteBuffer,                                                                         \
    Status(QueueId, MemoryId, Uint, Size, Size, const void*, NXA_OPENCL_EVENTS))                  \
  X(clEnqueueReadBuffer, Status(QueueId, MemoryId, Uint, Size, Size, void*, NXA_OPENCL_EVENTS))   \
  X(clEnqueueCopyBuffer,                                                                          \
    Status(QueueId, MemoryId, MemoryId, Size, Size, Size, NXA_OPENCL_EVENTS))                     \
  X(clEnqueueFillBuffer,                                                                          \
    Status(QueueId, MemoryId, const void*, Size, Size, Size, NXA_OPENCL_EVENTS))                  \
  X(clEnqueueMapBuffer,                                                                           \
    void*(QueueId, MemoryId, Uint, Bits, Size, Size, NXA_OPENCL_EVENTS, Status*))                 \
  X(clEnqueueUnmapMemObject, Status(QueueId, MemoryId, void*, NXA_OPENCL_EVENTS))                 \
  X(clEnqueueNDRangeKernel,                                                                       \
    Status(QueueId, KernelId, Uint, const Size*, const Size*, const Size*, NXA_OPENCL_EVENTS))    \
  X(clEnqueueMarkerWithWaitList, Status(QueueId, NXA_OPENCL_EVENTS))                              \
  X(clWaitForEvents, Status(Uint, const EventId*))                                                \
  X(clReleaseEvent, Status(EventId))                                                              \
  X(clFlush, Status(QueueId))
// clang-format on

#define NXA_CONSTANT(name, official, value) inline constexpr std::int64_t name = (value);
NXA_OPENCL_CONSTANTS(NXA_CONSTANT)
#undef NXA_CONSTANT

struct Api {
  SharedLibrary library;
  NXA_OPENCL_FUNCTIONS(NXA_LOADED_FUNCTION)
};

}  // namespace nxa::device::opencl
