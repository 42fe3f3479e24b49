target_sources(nxa PRIVATE
  chunk_watch.cpp
  codecs.cpp
  consolidated.cpp
  elements.cpp
  encoding.cpp
  keys.cpp
  metadata.cpp
  reader.cpp
  source.cpp
  stored_chunks.cpp
  writer.cpp
  zarr.cpp
)
