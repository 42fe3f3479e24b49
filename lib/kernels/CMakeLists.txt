# Highway's headers are enough, and loading its library would cost 5 ms at every start.
find_path(NXA_HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)
target_include_directories(nxa_core SYSTEM PRIVATE ${NXA_HIGHWAY_INCLUDE_DIR})

target_sources(nxa_core PRIVATE
  block.cpp
  door.cpp
  simd.cpp
)
