# Its header holds all of xxHash, which is then compiled for each instruction set.
find_path(NXA_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
target_include_directories(nxa SYSTEM PRIVATE ${NXA_XXHASH_INCLUDE_DIR})

target_sources(nxa PRIVATE
  checksum.cpp
  checksum_avx2.cpp
  chunk_codec.cpp
  chunks.cpp
  description.cpp
  fields.cpp
  index.cpp
  native.cpp
  plain.cpp
  predictor.cpp
  reader.cpp
  record.cpp
  scanner.cpp
  stream_source.cpp
  writer.cpp
)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(checksum_avx2.cpp TARGET_DIRECTORY nxa
    PROPERTIES COMPILE_OPTIONS -mavx2)
endif()

# It leaves plain loops to the vectoriser.
set_source_files_properties(predictor.cpp TARGET_DIRECTORY nxa
  PROPERTIES COMPILE_OPTIONS "$<$<NOT:$<CONFIG:Debug>>:-O3>")
