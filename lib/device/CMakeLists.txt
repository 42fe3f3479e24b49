# The back ends declare what they call and load it on first use, so the build needs neither.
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
