// The parts of the CUDA driver, NVRTC and cuBLAS that nxa calls, by their versioned symbols,
// declared here so that the build needs no toolkit. A test compares each line with NVIDIA's
// headers.
#pragma once

#include <cstddef>

#include "base/shared_library.hpp"

struct CUctx_st;
struct CUstream_st;
struct CUevent_st;
struct CUmod_st;
struct CUfunc_st;
struct _nvrtcProgram;
struct cublasContext;

namespace nxa::device::cuda {

using Status = int;
using Size = std::size_t;
using Address = unsigned long long;
using ContextId = CUctx_st*;
using StreamId = CUstream_st*;
using EventId = CUevent_st*;
using ModuleId = CUmod_st*;
using FunctionId = CUfunc_st*;
using BlasId = cublasContext*;
using ProgramId = _nvrtcProgram*;

#define NXA_CUDA_CONSTANTS(X)                                               \
  X(out_of_memory, CUDA_ERROR_OUT_OF_MEMORY, 2)                             \
  X(not_ready, CUDA_ERROR_NOT_READY, 600)                                   \
  X(device_compute_units, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)     \
  X(device_major_version, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
  X(device_minor_version, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
  X(function_largest_group, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)     \
  X(stream_non_blocking, CU_STREAM_NON_BLOCKING, 1)                         \
  X(event_sleeps, CU_EVENT_BLOCKING_SYNC, 1)                                \
  X(event_without_timing, CU_EVENT_DISABLE_TIMING, 2)                       \
  X(pin_for_all_contexts, CU_MEMHOSTALLOC_PORTABLE, 1)                      \
  X(register_mapped, CU_MEMHOSTREGISTER_DEVICEMAP, 2)                       \
  X(register_read_only, CU_MEMHOSTREGISTER_READ_ONLY, 8)

#define NXA_CUDA_FUNCTIONS(X)                                                                      \
  X(cuInit, Status(unsigned))                                                                      \
  X(cuDriverGetVersion, Status(int*))                                                              \
  X(cuGetErrorString, Status(Status, const char**))                                                \
  X(cuDeviceGetCount, Status(int*))                                                                \
  X(cuDeviceGet, Status(int*, int))                                                                \
  X(cuDeviceGetName, Status(char*, int, int))                                                      \
  X(cuDeviceTotalMem_v2, Status(Size*, int))                                                       \
  X(cuDeviceGetAttribute, Status(int*, int, int))                                                  \
  X(cuDevicePrimaryCtxRetain, Status(ContextId*, int))                                             \
  X(cuCtxPushCurrent_v2, Status(ContextId))                                                        \
  X(cuCtxPopCurrent_v2, Status(ContextId*))                                                        \
  X(cuMemGetInfo_v2, Status(Size*, Size*))                                                         \
  X(cuMemAlloc_v2, Status(Address*, Size))                                                         \
  X(cuMemFree_v2, Status(Address))                                                                 \
  X(cuMemHostAlloc, Status(void**, Size, unsigned))                                                \
  X(cuMemFreeHost, Status(void*))                                                                  \
  X(cuMemHostRegister_v2, Status(void*, Size, unsigned))                                           \
  X(cuMemHostUnregister, Status(void*))                                                            \
  X(cuMemHostGetDevicePointer_v2, Status(Address*, void*, unsigned))                               \
  X(cuMemcpyHtoDAsync_v2, Status(Address, const void*, Size, StreamId))                            \
  X(cuMemcpyDtoHAsync_v2, Status(void*, Address, Size, StreamId))                                  \
  X(cuMemcpyAsync, Status(Address, Address, Size, StreamId))                                       \
  X(cuMemsetD8Async, Status(Address, unsigned char, Size, StreamId))                               \
  X(cuStreamCreate, Status(StreamId*, unsigned))                                                   \
  X(cuStreamDestroy_v2, Status(StreamId))                                                          \
  X(cuEventCreate, Status(EventId*, unsigned))                                                     \
  X(cuEventRecord, Status(EventId, StreamId))                                                      \
  X(cuEventQuery, Status(EventId))                                                                 \
  X(cuEventSynchronize, Status(EventId))                                                           \
  X(cuEventDestroy_v2, Status(EventId))                                                            \
  X(cuModuleLoadData, Status(ModuleId*, const void*))                                              \
  X(cuModuleGetFunction, Status(FunctionId*, ModuleId, const char*))                               \
  X(cuModuleUnload, Status(ModuleId))                                                              \
  X(cuFuncGetAttribute, Status(int*, int, FunctionId))                                             \
  X(cuLaunchKernel, Status(FunctionId, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
                           unsigned, StreamId, void**, void**))

#define NXA_NVRTC_FUNCTIONS(X)                                                                 \
  X(nvrtcGetErrorString, const char*(Status))                                                  \
  X(nvrtcVersion, Status(int*, int*))                                                          \
  X(nvrtcGetNumSupportedArchs, Status(int*))                                                   \
  X(nvrtcGetSupportedArchs, Status(int*))                                                      \
  X(nvrtcCreateProgram,                                                                        \
    Status(ProgramId*, const char*, const char*, int, const char* const*, const char* const*)) \
  X(nvrtcCompileProgram, Status(ProgramId, int, const char* const*))                           \
  X(nvrtcGetProgramLogSize, Status(ProgramId, Size*))                                          \
  X(nvrtcGetProgramLog, Status(ProgramId, char*))                                              \
  X(nvrtcGetCUBINSize, Status(ProgramId, Size*))                                               \
  X(nvrtcGetCUBIN, Status(ProgramId, char*))                                                   \
  X(nvrtcGetPTXSize, Status(ProgramId, Size*))                                                 \
  X(nvrtcGetPTX, Status(ProgramId, char*))                                                     \
  X(nvrtcDestroyProgram, Status(ProgramId*))

template <class Real>
using BatchedGemm = Status(BlasId, int, int, int, int, int, const Real*, const Real*, int,
                           long long, const Real*, int, long long, const Real*, Real*, int,
                           long long, int);

#define NXA_CUBLAS_CONSTANTS(X) X(as_stored, CUBLAS_OP_N, 0) X(as_transposed, CUBLAS_OP_T, 1)

#define NXA_CUBLAS_FUNCTIONS(X)                    \
  X(cublasCreate_v2, Status(BlasId*))              \
  X(cublasSetStream_v2, Status(BlasId, StreamId))  \
  X(cublasSgemmStridedBatched, BatchedGemm<float>) \
  X(cublasDgemmStridedBatched, BatchedGemm<double>)

#define NXA_CONSTANT(name, official, value) inline constexpr int name = (value);
NXA_CUDA_CONSTANTS(NXA_CONSTANT)
NXA_CUBLAS_CONSTANTS(NXA_CONSTANT)
#undef NXA_CONSTANT

struct DriverApi {
  SharedLibrary library;
  NXA_CUDA_FUNCTIONS(NXA_LOADED_FUNCTION)
};

struct BlasApi {
  SharedLibrary library;
  NXA_CUBLAS_FUNCTIONS(NXA_LOADED_FUNCTION)
};

struct NvrtcApi {
  SharedLibrary library;
  NXA_NVRTC_FUNCTIONS(NXA_LOADED_FUNCTION)
};

}  // namespace nxa::device::cuda
