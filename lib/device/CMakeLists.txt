# The back ends declare what they call and load it on first use, so the build needs neither.
target_link_libraries(nxa_core PRIVATE ${CMAKE_DL_LIBS})

target_sources(nxa_core PRIVATE
  buffers.cpp
  copy_kernel.cpp
  cuda/compiler.cpp
  cuda/cuda.cpp
  devices.cpp
  driver.cpp
  opencl/opencl.cpp
  shared_library.cpp
  strided.cpp
)
