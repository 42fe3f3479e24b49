# The back ends load their libraries on first use. CUDA's headers are not free software, so that
# back end declares what it calls.
find_path(NXA_OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)
target_include_directories(nxa_core SYSTEM PRIVATE ${NXA_OPENCL_INCLUDE_DIR})

target_sources(nxa_core PRIVATE
  addresses.cpp
  buffers.cpp
  bus.cpp
  copy_kernel.cpp
  cuda/compiler.cpp
  cuda/cuda.cpp
  cuda/kernel_cache.cpp
  devices.cpp
  driver.cpp
  kernels/cast.cpp
  kernels/chain.cpp
  kernels/folds.cpp
  kernels/formulas.cpp
  kernels/launch.cpp
  kernels/matmul.cpp
  kernels/moves.cpp
  kernels/reduce.cpp
  kernels/scan.cpp
  opencl/opencl.cpp
  spare_memory.cpp
  strided.cpp
)
