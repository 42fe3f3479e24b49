# libtiff brings nine more libraries, so it is loaded on first use. Only its header is needed here.
find_path(NXA_TIFF_INCLUDE_DIR tiffio.h REQUIRED)
target_include_directories(nxa SYSTEM PRIVATE ${NXA_TIFF_INCLUDE_DIR})
nxa_link_codec(expat expat.h)

target_sources(nxa PRIVATE
  arrangement.cpp
  container.cpp
  directories.cpp
  geo.cpp
  imagej.cpp
  library.cpp
  metadata.cpp
  metadata_reading.cpp
  metadata_writing.cpp
  ome.cpp
  page.cpp
  pixel_size.cpp
  reader.cpp
  samples.cpp
  series.cpp
  source.cpp
  stale.cpp
  tiff.cpp
  unread.cpp
  writer.cpp
)
