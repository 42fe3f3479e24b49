# Loading the shared library and all that it needs would add 10 ms to every start.
option(HDF5_USE_STATIC_LIBRARIES "Link HDF5 statically where it can be" ON)
find_package(HDF5 1.10.7 QUIET COMPONENTS C HL)
if(NOT HDF5_FOUND)
  set(HDF5_USE_STATIC_LIBRARIES OFF)
  find_package(HDF5 1.10.7 REQUIRED COMPONENTS C HL)
endif()

target_include_directories(nxa SYSTEM PRIVATE ${HDF5_INCLUDE_DIRS})
target_link_libraries(nxa PRIVATE ${HDF5_HL_LIBRARIES} ${HDF5_LIBRARIES})
# HDF5 lists libcurl and libcrypto for its S3 driver, which a static link leaves out.
target_link_options(nxa INTERFACE LINKER:--as-needed)

target_sources(nxa PRIVATE
  adoption.cpp
  attributes.cpp
  chunk_source.cpp
  copy_plan.cpp
  dataset.cpp
  destination.cpp
  dimensions.cpp
  filters.cpp
  hdf5.cpp
  library.cpp
  netcdf.cpp
  new_dataset.cpp
  object.cpp
  outside.cpp
  reader.cpp
  references.cpp
  relink_scales.cpp
  scales.cpp
  storage.cpp
  stored_chunks.cpp
  types.cpp
  virtual_reader.cpp
  watch.cpp
  writer.cpp
)
