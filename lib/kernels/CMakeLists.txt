# Highway's headers are enough, and loading its library would cost 5 ms at every start.
find_path(NXA_HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)
target_include_directories(nxa_core SYSTEM PRIVATE ${NXA_HIGHWAY_INCLUDE_DIR})

find_library(NXA_SLEEF_LIBRARY sleef REQUIRED)
target_link_libraries(nxa_core PRIVATE ${NXA_SLEEF_LIBRARY})

target_sources(nxa_core PRIVATE
  access.cpp
  block.cpp
  cast.cpp
  cast_loops.cpp
  copy.cpp
  door.cpp
  elementwise.cpp
  elementwise_arithmetic.cpp
  elementwise_complex.cpp
  elementwise_transcendental.cpp
  fold_loops.cpp
  index.cpp
  key_loops.cpp
  matmul.cpp
  matmul_blas.cpp
  matmul_loops.cpp
  measure.cpp
  number_text.cpp
  pack.cpp
  quantiles.cpp
  reduce.cpp
  scan.cpp
  shuffled_copy.cpp
  simd.cpp
  small_float.cpp
  sorter.cpp
  transpose.cpp
)

# These files leave plain loops to the vectoriser, which needs -O3 and comparisons that cannot trap.
set_source_files_properties(
  elementwise_arithmetic.cpp elementwise_complex.cpp elementwise_transcendental.cpp
  cast_loops.cpp fold_loops.cpp pack.cpp scan.cpp TARGET_DIRECTORY nxa_core
  PROPERTIES COMPILE_OPTIONS "$<$<NOT:$<CONFIG:Debug>>:-O3>;-fno-trapping-math")

# GCC would copy Highway's tables to the stack at each use, which makes a sort six times slower.
set_source_files_properties(key_loops.cpp TARGET_DIRECTORY nxa_core
  PROPERTIES COMPILE_OPTIONS "-ftree-vectorize;-fmerge-all-constants")

# A matrix product is no exactly specified result, so it may fuse multiplications and additions.
set_source_files_properties(matmul_loops.cpp TARGET_DIRECTORY nxa_core
  PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
