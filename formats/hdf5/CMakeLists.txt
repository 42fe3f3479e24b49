# Loading the shared library and all that it needs would add 10 ms to every start.
option(HDF5_USE_STATIC_LIBRARIES "Link HDF5 statically where it can be" ON)
find_package(HDF5 1.10.7 QUIET COMPONENTS C HL)
if(NOT HDF5_FOUND)
  set(HDF5_USE_STATIC_LIBRARIES OFF)
  find_package(HDF5 1.10.7 REQUIRED COMPONENTS C HL)
endif()

target_include_directories(nxa SYSTEM PRIVATE ${HDF5_INCLUDE_DIRS})
nxa_link_files(nxa ${HDF5_HL_LIBRARIES} ${HDF5_LIBRARIES})
# HDF5 lists libcurl and libcrypto for its S3 driver, which a static link leaves out.
target_link_options(nxa INTERFACE LINKER:--as-needed)

# HDF5 does not tell how much an szip chunk decodes to, so nxa asks the same library.
find_path(NXA_SZIP_INCLUDE szlib.h HINTS ${HDF5_INCLUDE_DIRS})
find_library(NXA_SZIP_LIBRARY sz)
if(NXA_SZIP_INCLUDE AND NXA_SZIP_LIBRARY)
  target_include_directories(nxa SYSTEM PRIVATE ${NXA_SZIP_INCLUDE})
  target_link_libraries(nxa PRIVATE ${NXA_SZIP_LIBRARY})
  target_compile_definitions(nxa PRIVATE NXA_HAS_SZIP)
endif()

target_sources(nxa PRIVATE
  adoption.cpp
  attributes.cpp
  chunk_source.cpp
  copy_plan.cpp
  dataset.cpp
  destination.cpp
  dimensions.cpp
  filter_lengths.cpp
  filters.cpp
  hdf5.cpp
  joined_chunks.cpp
  library.cpp
  matlab.cpp
  netcdf.cpp
  new_dataset.cpp
  object.cpp
  outside.cpp
  reader.cpp
  references.cpp
  relink_scales.cpp
  remote_driver.cpp
  scales.cpp
  storage.cpp
  stored_chunks.cpp
  strings.cpp
  types.cpp
  virtual_reader.cpp
  watch.cpp
  writer.cpp
)
