function(nxa_link_codec name header)
  find_path(NXA_${name}_INCLUDE_DIR ${header} PATH_SUFFIXES lib${name} REQUIRED)
  find_library(NXA_${name}_LIBRARY NAMES lib${name}.a ${name} REQUIRED)
  target_include_directories(nxa SYSTEM PRIVATE ${NXA_${name}_INCLUDE_DIR})
  nxa_link_files(nxa ${NXA_${name}_LIBRARY})
endfunction()

# A static Blosc needs the four that follow it.
nxa_link_codec(blosc blosc.h)
nxa_link_codec(snappy snappy-c.h)
nxa_link_codec(z zlib.h)
nxa_link_codec(lz4 lz4.h)
nxa_link_codec(zstd zstd.h)
nxa_link_codec(deflate libdeflate.h)
nxa_link_codec(lzf lzf.h)
nxa_link_codec(bz2 bzlib.h)
nxa_link_codec(lzma lzma.h)

target_sources(nxa PRIVATE
  bitshuffle.cpp
  blosc.cpp
  bzip2.cpp
  compressed_file.cpp
  compression.cpp
  crc32c.cpp
  deflate.cpp
  fletcher32.cpp
  inflater.cpp
  lz4.cpp
  lzf.cpp
  lzma.cpp
  quick_deflate.cpp
  shuffle.cpp
  zstd.cpp
)
