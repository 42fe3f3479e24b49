target_sources(nxa PRIVATE
  external.cpp
  number_text.cpp
)

# Each shared library adds to every start, and libdeflate has a CMake package only since 1.15.
find_path(NXA_DEFLATE_INCLUDE_DIR libdeflate.h REQUIRED)
find_library(NXA_DEFLATE_LIBRARY NAMES libdeflate.a deflate REQUIRED)
target_include_directories(nxa SYSTEM PRIVATE ${NXA_DEFLATE_INCLUDE_DIR})
target_link_libraries(nxa PRIVATE ${NXA_DEFLATE_LIBRARY})

# Chunks and their codecs.
target_sources(nxa PRIVATE
  chunk_cache.cpp
  chunk_grid.cpp
  chunked_sink.cpp
  chunked_source.cpp
  deflate.cpp
  fletcher32.cpp
  shuffle.cpp
)
